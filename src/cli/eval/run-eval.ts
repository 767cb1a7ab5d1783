import { counted } from '../../core/text.js';
import { chooseModel } from '../chat/choose-model.js';
import type { ConfigOptions } from '../options.js';
import { writeJson, writeNote, writeOut } from '../output.js';
import { loadConfig } from '../project.js';
import { stopSignal } from '../stop-signal.js';
import { compare, readSavedScores } from './compare.js';
import { loadTasks } from './load-tasks.js';
import { report } from './report.js';
import { summarise } from './result.js';
import { runTrials } from './run-trials.js';

const FAILED = 1;
const INTERRUPTED = 130;

export interface EvalOptions extends ConfigOptions {
  trials: number;
  concurrency: number;
  tolerance: number;
  task?: string;
  against?: string;
  json?: boolean;
}

/** Runs the project's tasks, prints the result and sets the exit code. */
export async function runEval(paths: string[], options: EvalOptions): Promise<void> {
  const config = await loadConfig(options);
  try {
    const tasks = await loadTasks(paths, options.task);
    const names = tasks.map(({ name }) => name);
    // Read first, so that a wrong file costs no tokens.
    const saved =
      options.against === undefined ? undefined : await readSavedScores(options.against, names);
    const model = await chooseModel(config);
    const signal = stopSignal();
    const outcomes = await runTrials(tasks, config, model, { ...options, signal });
    const result = summarise(outcomes, options.trials, model.name);
    const comparison =
      saved && result.complete ? compare(result.tasks, saved, options.tolerance) : undefined;

    if (options.json) writeJson({ ...result, against: comparison });
    else writeOut(report(result, comparison));

    const unanswered = [...outcomes.values()].flat().filter((outcome) => outcome.unanswered);
    if (unanswered.length > 0) {
      writeNote(
        `error: the provider failed in ${counted(unanswered.length, 'trial')}: ${unanswered[0]!.failure}`,
      );
    }
    const planned = tasks.length * options.trials;
    if (result.trials < planned)
      writeNote(`Stopped after ${result.trials} of ${counted(planned, 'trial')}.`);
    if (options.json && comparison?.dropped)
      writeNote(`error: the pass rate is below that of ${options.against}.`);
    if (!result.complete || comparison?.dropped)
      process.exitCode = signal.aborted ? INTERRUPTED : FAILED;
  } finally {
    await (config.store as { close?(): unknown } | undefined)?.close?.();
  }
}
