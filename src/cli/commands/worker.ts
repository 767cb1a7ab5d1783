import { Command } from 'commander';
import { isConfigError } from '../../core/errors.js';
import type { Agent, AgentRun, Config, ToolManager, WorkerScope } from '../../index.js';
import { addConfigOption, parseCount, type ConfigOptions } from '../options.js';
import { writeNote, writeOut } from '../output.js';
import { stopSignal } from '../stop-signal.js';
import { table } from '../table.js';
import { userOf, warnIfForgetful } from '../waiting-work.js';

interface Options extends ConfigOptions {
  once?: boolean;
  agent: boolean;
  concurrency?: number;
}

const EXAMPLES = `
It goes on with jobs after a decision, an answer, a sleep or a crash, and
reconciles unknown outcomes. If the configuration has an \`agent\`, it resumes
that agent's runs too. Any number of workers may share a store.

Examples:
  decotool worker
  decotool worker --once --no-agent`;

export function workerCommand(): Command {
  const command = new Command('worker')
    .summary('go on with the jobs and runs that are due')
    .description('Go on with stored work as it becomes due, until stopped.')
    .option('--once', 'do what is due now, and exit')
    .option('--no-agent', 'resume no runs')
    .option('--concurrency <count>', 'how much work to do at once (default: 10)', parseCount)
    .addHelpText('after', EXAMPLES)
    .action(work);
  return addConfigOption(command);
}

async function work(options: Options): Promise<void> {
  const stop = stopSignal();
  const stopped = new Promise((resolve) => stop.addEventListener('abort', resolve));
  const { withTools } = await import('../project.js');
  const { createWorker } = await import('../../index.js');
  await withTools(options, async (tools, config) => {
    await warnIfForgetful(config);
    const agent = options.agent ? await agentOf(tools, config) : undefined;
    const { concurrency } = options;
    const worker = createWorker({ tools, agent, onRun: agent && printRun, concurrency });
    if (options.once) await Promise.race([stopped, worker.runDue()]);
    else {
      worker.start();
      writeNote(`Waiting for due ${agent ? 'jobs and runs' : 'jobs'}. Ctrl-C stops the worker.`);
      await stopped;
    }
    if (stop.aborted) writeNote('Finishing the work under way. A second signal ends it at once.');
    // Closing the manager is what stops a background job at its next step.
    await Promise.all([worker.close(), tools.close()]);
  });
}

async function agentOf(tools: ToolManager, config: Config): Promise<Agent | undefined> {
  if (!config.agent) return undefined;
  const { Agent } = await import('../../index.js');
  const { chooseModel } = await import('../chat/choose-model.js');
  const model = await chooseModel(config).catch((error: unknown) => {
    if (!isConfigError(error)) throw error;
    writeNote(`No run will be resumed. ${error.message}`);
  });
  return model ? new Agent({ ...config.agent, tools, model }) : undefined;
}

function printRun({ status, text }: AgentRun, scope: WorkerScope): void {
  writeOut(table([[status, userOf(scope), scope.session, text]]));
}
