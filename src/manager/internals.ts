import type { RegisteredTool } from '../catalogue/registry.js';
import { ConfigError } from '../core/errors.js';
import type { ToolResult } from '../core/result.js';
import type { CallOptions, Runtime } from '../pipeline/call.js';
import type { Store } from '../store/store.js';
import { runBatch } from '../pipeline/batch.js';
import { decide, decisionOf, type Decision } from './decide.js';

export type { RegisteredTool };

const INTERNALS = Symbol.for('decotool.internals');

/** What the agent needs of a manager beyond its public methods. */
export interface Internals {
  readonly runtime: Runtime;
  readonly store: Store;
  tools(): RegisteredTool[];
  onToolsChanged(listener: () => void): () => void;
  callTools(
    calls: readonly unknown[],
    options: CallOptions & { onAttempt?: unknown },
  ): Promise<ToolResult[]>;
  decide(id: string, decision: Decision, hooks?: object): Promise<ToolResult>;
  decisionOf(approvalId: string, signal?: AbortSignal): Promise<ToolResult | undefined>;
}

export function attachInternals(manager: object, runtime: Runtime): void {
  const value: Internals = {
    runtime,
    store: runtime.store,
    tools: () => runtime.registry.all(),
    onToolsChanged: (listener) => runtime.registry.onChange(listener),
    callTools: (calls, options) => runBatch(runtime, calls, options),
    decide: (id, decision) => runtime.activity.track(() => decide(runtime, id, decision)),
    decisionOf: (id, signal) => runtime.activity.track(() => decisionOf(runtime, id, { signal })),
  };
  Object.defineProperty(manager, INTERNALS, { value });
}

export function internalsOf(manager: object): Internals {
  const internals = (manager as { [INTERNALS]?: Internals } | undefined)?.[INTERNALS];
  if (!internals)
    throw new ConfigError('Expected a ToolManager. Pass what `await ToolManager.create(…)` gives.');
  return internals;
}
