import { ConfigError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import type { Store } from '../store/store.js';
import { runBatch } from './batch.js';
import { decide, type Decision } from './decide.js';
import type { BatchHooks, CallOptions } from './options.js';
import type { RegisteredTool } from './registry.js';
import type { Runtime } from './runtime.js';

export type { BatchHooks, RegisteredTool };

const INTERNALS = Symbol.for('decotool.internals');

/** What the agent, the adapters and the CLI need of a manager beyond its public methods. */
export interface Internals {
  readonly store: Store;
  tools(): RegisteredTool[];
  onToolsChanged(listener: () => void): () => void;
  callTools(calls: readonly unknown[], options: CallOptions & BatchHooks): Promise<ToolResult[]>;
  decide(id: string, decision: Decision, hooks?: BatchHooks): Promise<ToolResult>;
  decisionOf(approvalId: string, signal?: AbortSignal): Promise<ToolResult | undefined>;
}

export function attachInternals(manager: object, runtime: Runtime): void {
  const value: Internals = {
    store: runtime.store,
    tools: () => runtime.registry.all(),
    onToolsChanged: (listener) => runtime.registry.onChange(listener),
    callTools: (calls, options) => runBatch(runtime, calls, options),
    decide: (id, decision, hooks) =>
      runtime.activity.track(() => decide(runtime, id, decision, hooks)),
    decisionOf: runtime.decisionOf,
  };
  Object.defineProperty(manager, INTERNALS, { value });
}

export function internalsOf(manager: object): Internals {
  const internals = (manager as { [INTERNALS]?: Internals } | undefined)?.[INTERNALS];
  if (!internals)
    throw new ConfigError('Expected a ToolManager. Pass what `await ToolManager.create(…)` gives.');
  return internals;
}
