import 'reflect-metadata';

export { defineConfig, type Config } from './agent/config.js';
export * from './agent/index.js';
export type {
  CallContext,
  Locals,
  ProgressUpdate,
  ToolContext,
  ToolProgress,
} from './core/context.js';
export type { ToolDefinition, ToolSource } from './core/definition.js';
export { ConfigError, ToolError } from './core/errors.js';
export type {
  Around,
  Budget,
  PolicyCallback,
  Reconciliation,
  ToolInfo,
  ToolMeta,
  ToolPolicy,
} from './core/policy.js';
export type { ToolResult } from './core/result.js';
export type { Principal, Scope } from './core/scope.js';
export { toolOutput, type ToolOutput } from './core/tool-output.js';
export { Args } from './decorators/args.js';
export { Check, Reconcile } from './decorators/companions.js';
export { Context } from './decorators/context.js';
export { Describe } from './decorators/describe.js';
export { Param } from './decorators/param.js';
export { State } from './decorators/state.js';
export { Tool } from './decorators/tool.js';
export { Toolset } from './decorators/toolset.js';
export type { Approval, ApprovalState } from './effects/approval-records.js';
export type { CallOptions } from './pipeline/call.js';
export type { Middleware, ToolCall } from './pipeline/middleware.js';
export type { ToolManagerOptions } from './manager/options.js';
export type { Decision } from './manager/decide.js';
export type { Reconciled } from './manager/outcomes.js';
export type { UnknownOutcome } from './effects/once-records.js';
export type { ProviderToolCall } from './formats/provider-calls.js';
export { ToolManager } from './manager/tool-manager.js';
export { toToolMessages } from './formats/tool-messages.js';
export type { ToolFormat } from './formats/list-entry.js';
export { MemoryStore } from './store/memory-store.js';
export type { StateSnapshot } from './store/snapshot.js';
export type {
  Lease,
  RecordChange,
  RecordId,
  RecordQuery,
  Store,
  StoredRecord,
} from './store/store.js';
export { defineTool } from './wiring/define-tool.js';
export { defineToolSource } from './wiring/define-tool-source.js';
export type { Provider } from './wiring/providers.js';
