import { TOOL_SOURCE } from '../../core/definition.js';
import { isConfigError } from '../../core/errors.js';
import { ConfigError, type Config, type Model, type ToolSource } from '../../index.js';
import type { EvalTask } from '../../testing/define-eval.js';
import { Progress } from './progress.js';
import { runTrial, type Outcome } from './run-trial.js';

/** So many failures of the provider in a row mean that the rest would fail too. */
const MOST_UNANSWERED = 3;

interface Plan {
  trials: number;
  concurrency: number;
  signal: AbortSignal;
}

/** Runs each task's trials, and lists their outcomes by its name. An abort keeps those that finished. */
export async function runTrials(
  tasks: readonly EvalTask[],
  config: Config,
  model: Model,
  { trials, concurrency, signal }: Plan,
): Promise<Map<string, Outcome[]>> {
  const outcomes = new Map(tasks.map(({ name }) => [name, [] as Outcome[]]));
  const queue = Array.from({ length: trials }, () => tasks).flat();
  const progress = new Progress(queue.length);
  const stop = new AbortController();
  const stopped = AbortSignal.any([signal, stop.signal]);
  let unanswered = 0;

  async function work(shared: Config): Promise<void> {
    for (let task = queue.shift(); task && !stopped.aborted; task = queue.shift()) {
      try {
        const outcome = await runTrial(task, shared, model, stopped);
        outcomes.get(task.name)!.push(outcome);
        progress.add(task.name, outcome.failure === undefined);
        unanswered = outcome.unanswered ? unanswered + 1 : 0;
        if (unanswered >= MOST_UNANSWERED) stop.abort();
      } catch (error) {
        if (stopped.aborted) return;
        stop.abort();
        throw isConfigError(error)
          ? new ConfigError(`The task "${task.name}": ${error.message}`, { cause: error })
          : error;
      }
    }
  }

  try {
    await withSharedSources(config, async (shared) => {
      const workers = Array.from({ length: Math.min(concurrency, queue.length) }, () =>
        work(shared),
      );
      await Promise.allSettled(workers);
      await Promise.all(workers);
    });
  } finally {
    progress.end();
  }
  return outcomes;
}

/** A manager closes its sources, such as an MCP connection, but the next trial needs them too. */
async function withSharedSources(
  config: Config,
  work: (shared: Config) => Promise<void>,
): Promise<void> {
  const sources: ToolSource[] = [];
  const share = async <Item>(given: Item): Promise<Awaited<Item>> => {
    const item = await given;
    if (!isSource(item)) return item;
    sources.push(item);
    return { ...item, close: async () => {}, watch: undefined };
  };
  const toolsets = (config.toolsets ?? []).map(share);
  const tools = (config.tools ?? []).map(share);
  await Promise.allSettled([...toolsets, ...tools]);
  try {
    await work({ ...config, toolsets, tools });
  } finally {
    await Promise.all(sources.map((source) => source.close()));
  }
}

function isSource(item: unknown): item is ToolSource {
  return typeof item === 'object' && item !== null && TOOL_SOURCE in item;
}
