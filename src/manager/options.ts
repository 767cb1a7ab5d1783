import type { Embed } from '../catalogue/search/options.js';
import type { Limits } from '../core/limits.js';
import type { SharedPolicy } from '../core/policy.js';
import type { Principal } from '../core/scope.js';
import type { Awaitable } from '../core/types.js';
import type { AuditOptions } from '../jobs/audit-log.js';
import type { ErrorListener } from '../pipeline/call.js';
import type { Middleware } from '../core/middleware.js';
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
  /** `embed` lets `searchTools` and `search_tools` match by meaning as well as by words. */
  search?: { embed?: Embed | undefined } | undefined;
  limits?: Partial<Limits> | undefined;
  /** Wraps every call. The first is the outermost. */
  middleware?: readonly Middleware[] | undefined;
  /** Keeps a log of what becomes of each call that isn't a `read`, for `tools.audit`. Default: `false`. */
  audit?: boolean | AuditOptions | undefined;
  /** Returns a user as they are now, or `undefined` if they are gone. It is called before a stored call or run goes on. */
  refreshPrincipal?: ((principal: Principal) => Awaitable<Principal | undefined>) | undefined;
  /** Gets each exception that is hidden from the model. Default: it is printed to stderr. */
  onError?: ErrorListener | undefined;
}
