import { settingsOf, type Agent } from '../agent/agent.js';
import type { AgentRun, RunOptions } from '../agent/run.js';
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import type { Principal } from '../core/scope.js';
import type { Awaitable } from '../core/types.js';
import { internalsOf } from '../manager/internals.js';
import type { ToolManager } from '../manager/tool-manager.js';
import type { Runtime } from '../pipeline/call.js';
import { MemoryStore } from '../store/memory-store.js';

const DEFAULT_CONCURRENCY = 10;

/** Whose work it is. */
export interface WorkerScope {
  session: string;
  principal: Principal | undefined;
}

type Unstored = Pick<RunOptions, 'locals' | 'output'>;

/** The options of `createWorker`. */
export interface WorkerOptions {
  /** The manager whose jobs and keys it looks after. Its `onError` hears of the worker's failures. */
  tools: ToolManager;
  /** The agent that resumes runs. A function chooses one, or returns `undefined` to leave the run to other workers. */
  agent?: Agent | ((scope: WorkerScope) => Awaitable<Agent | undefined>) | undefined;
  /** Returns what isn't stored: the `locals` for a job, a key or a run, and a run's `output`. */
  options?:
    | ((scope: WorkerScope) => Awaitable<Pick<RunOptions, 'locals' | 'output'> | undefined>)
    | undefined;
  /** Gets each run that the worker has taken to its end, or to a new pause. */
  onRun?: ((run: AgentRun, scope: WorkerScope) => unknown) | undefined;
  /** How many pieces of work it does at once. Default: 10. */
  concurrency?: number | undefined;
}

export interface WorkerSettings extends Pick<WorkerOptions, 'agent' | 'onRun'> {
  readonly runtime: Runtime;
  readonly concurrency: number;
  optionsFor(scope: WorkerScope): Promise<Unstored>;
}

export function readOptions(given: WorkerOptions): WorkerSettings {
  checkOptions(given, ['tools', 'agent', 'options', 'onRun', 'concurrency'], 'createWorker');
  const { tools, agent, options, onRun, concurrency = DEFAULT_CONCURRENCY } = given;
  const { runtime } = internalsOf(tools);
  for (const [name, value] of Object.entries({ options, onRun }))
    if (value !== undefined && typeof value !== 'function')
      throw new ConfigError(`createWorker: \`${name}\` must be a function.`);
  if (!Number.isInteger(concurrency) || concurrency < 1)
    throw new ConfigError('createWorker: `concurrency` must be a whole number, 1 or more.');
  if (agent !== undefined && typeof agent !== 'function') checkStore(agent, runtime);
  if (onRun && !agent)
    throw new ConfigError('createWorker: `onRun` gets the runs of an `agent`. Pass that too.');

  const optionsFor = async (scope: WorkerScope): Promise<Unstored> => {
    const unstored = (await options?.(scope)) ?? {};
    checkOptions(unstored, ['locals', 'output'], 'createWorker: what `options` returns');
    return unstored;
  };
  return { runtime, agent, onRun, concurrency, optionsFor };
}

/** Two other store objects may lead to one database. */
function checkStore(agent: Agent, { store }: Runtime): void {
  const its = internalsOf(settingsOf(agent).tools).runtime.store;
  if (its !== store && (its instanceof MemoryStore || store instanceof MemoryStore))
    throw new ConfigError(
      "createWorker: the agent's runs are in another store than that of `tools`. Pass `agent.tools` as `tools`.",
    );
}
