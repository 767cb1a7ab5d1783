import { Command, InvalidArgumentError } from 'commander';
import type { EvalOptions } from '../eval/run-eval.js';
import { addConfigOption, notBlank } from '../options.js';

const MOST_TRIALS = 10_000;

const FOOTER = `
A task is made by defineEval, from decotool/testing. The model is the one that
decotool chat uses. Failed trials are a measurement: the exit code is 1 only for
a drop from --against, or if the provider fails.

Examples:
  decotool eval -k 5
  decotool eval --json > evals/saved.json
  decotool eval --against evals/saved.json --tolerance 5`;

export function evalCommand(): Command {
  const command = new Command('eval')
    .description('measure how often the agent gets your tasks right')
    .argument('[paths...]', 'files or folders of tasks (default: evals)')
    .option('-k, --trials <count>', 'how many times to run each task', count, 3)
    .option('--task <text>', 'run only the tasks whose names hold this', notBlank)
    .option('--concurrency <count>', 'how many trials run at once', count, 1)
    .option('--against <file>', 'fail if the pass rate is below that of a saved --json', notBlank)
    .option(
      '--tolerance <points>',
      'the drop that --against allows, in percentage points',
      points,
      0,
    )
    .option('--json', 'print the result as JSON')
    .addHelpText('after', FOOTER)
    .action(async (paths: string[], options: EvalOptions) => {
      const { runEval } = await import('../eval/run-eval.js');
      await runEval(paths, options);
    });
  return addConfigOption(command);
}

function count(value: string): number {
  if (/^[1-9]\d*$/.test(value) && Number(value) <= MOST_TRIALS) return Number(value);
  throw new InvalidArgumentError(`It must be a whole number from 1 to ${MOST_TRIALS}.`);
}

function points(value: string): number {
  const amount = Number(notBlank(value).replace(/(?<=\d)%$/, ''));
  if (amount >= 0 && amount <= 100) return amount;
  throw new InvalidArgumentError('It must be a number from 0 to 100.');
}
