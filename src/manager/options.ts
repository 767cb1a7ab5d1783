import type { ToolProgress } from '../core/context.js';
import type { Limits } from '../core/limits.js';
import type { SharedPolicy } from '../core/policy.js';
import type { ToolResult } from '../core/result.js';
import type { Principal, Scope } from '../core/scope.js';
import type { Awaitable } from '../core/types.js';
import type { ToolFormat } from '../formats/list-entry.js';
import type { Store } from '../store/store.js';
import type { ToolItem } from '../wiring/collect.js';
import type { Container, Provider } from '../wiring/providers.js';

/** What `ToolManager.create` takes. */
export interface ToolManagerOptions {
  /** Toolset classes and instances, and folders or files to discover. */
  toolsets?: readonly Awaitable<ToolItem | string | URL>[] | undefined;
  /** `defineTool` results, and documented functions from files that passed through the loader. */
  tools?: readonly Awaitable<ToolItem>[] | undefined;
  /** Bindings for this manager alone. Async factories are awaited. */
  providers?: readonly Provider[] | undefined;
  /** The tsyringe container to make a child of. Default: the root container. */
  container?: Container | undefined;
  /** Where state, receipts, approvals and conversations are kept. Default: memory. */
  store?: Store | undefined;
  /** The policy of tools that don't set their own. */
  defaults?: SharedPolicy | undefined;
  limits?: Partial<Limits> | undefined;
  /** Wraps every call. The first is the outermost. */
  middleware?: readonly Middleware[] | undefined;
  /** Gets each exception that is hidden from the model. Default: it is printed to stderr. */
  onError?: ErrorListener | undefined;
}

export type ErrorListener = (
  error: unknown,
  call: { toolCallId: string; name: string; session: string },
) => unknown;

/** A call, as middleware sees it: before any check or repair. */
export interface ToolCall {
  readonly id: string;
  /** The tool's name. A decorated one, such as `functions.search`, is already repaired. */
  readonly name: string;
  /** JSON text or an object, as the model sent it. */
  readonly arguments: unknown;
  readonly session: string;
  readonly principal?: Principal | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Set when `decide` runs the call. It then runs as approved, whatever is passed to `next`. */
  readonly approval?: { id: string; by?: string; reason?: string } | undefined;
}

/** Wraps a call. `next()` runs the rest of the pipeline; give it a call to change what runs. */
export type Middleware = (
  call: ToolCall,
  next: (call?: ToolCall) => Promise<ToolResult>,
) => Promise<ToolResult>;

/** The options of `callTools` and `call`. */
export interface CallOptions extends Scope {
  /** Name globs. A call to any other tool is `UNKNOWN_TOOL`. */
  only?: readonly string[] | undefined;
  /** Cancels the calls. Each still gets a result. */
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: ToolProgress) => unknown) | undefined;
}

/** What the agent and the inspector need to know of a batch beyond its results. */
export interface BatchHooks {
  onResult?: ((result: ToolResult, index: number) => unknown) | undefined;
  onAttempt?: ((index: number, attempt: number) => unknown) | undefined;
  /** When these calls were first stored, if a crash may have cut them short since. */
  interruptedAt?: number | undefined;
}

/** The options of `listTools` and `findTools`. */
export interface ListOptions<Format extends ToolFormat = 'openai'> {
  /** Whose shape to give. Default: `'openai'`, for Chat Completions. */
  format?: Format | undefined;
  /** Gives schemas for the provider's strict mode, where it can express them. */
  strict?: boolean | undefined;
  /** Without one, tools that need a role are left out. */
  principal?: Principal | undefined;
  /** Name globs. Other tools are left out. */
  only?: readonly string[] | undefined;
}
