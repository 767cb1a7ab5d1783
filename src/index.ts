import 'reflect-metadata';

export { defineConfig, type Config } from './agent/config.js';
export * from './agent/index.js';
export type { AuditEntry, AuditEvent } from './audit/entries.js';
export type { AuditQuery } from './audit/query.js';
export type { AuditOptions } from './jobs/audit-log.js';
export type { PruneOptions } from './manager/sessions.js';
export type { DescribeOptions } from './catalogue/describe-tools.js';
export type { ListOptions } from './catalogue/list-tools.js';
export type { Embed, SearchOptions } from './catalogue/search/options.js';
export type {
  CallContext,
  Locals,
  ProgressUpdate,
  ToolContext,
  ToolProgress,
} from './core/context.js';
export type { ToolDefinition, ToolSource } from './core/definition.js';
export type {
  AskOptions,
  ChildArguments,
  ChildCall,
  ChildSettings,
  DurableContext,
  StepContext,
  StepSettings,
  Undo,
} from './core/durable.js';
export { ConfigError, ToolError } from './core/errors.js';
export type { Limits } from './core/limits.js';
export type { ModelCalls } from './core/model-calls.js';
export type {
  AfterUntrusted,
  Around,
  Approvers,
  Budget,
  Effect,
  OwnPolicy,
  Policy,
  PolicyCallback,
  Reconciliation,
  RetryOptions,
  SharedPolicy,
  ToolInfo,
  ToolMeta,
  ToolPolicy,
} from './core/policy.js';
export type { ToolFailure, ToolResult } from './core/result.js';
export type { Principal, Scope } from './core/scope.js';
export { toolOutput, type ToolOutput, type OutputPart } from './core/tool-output.js';
export type { Migration } from './core/tool.js';
export type {
  AbstractConstructor,
  Awaitable,
  Constructor,
  Json,
  JsonSchema,
  ObjectSchema,
} from './core/types.js';
export { Args } from './decorators/args.js';
export { Check, Reconcile, type CompanionDecorator } from './decorators/companions.js';
export { Context } from './decorators/context.js';
export { Describe } from './decorators/describe.js';
export type {
  ParamOptions,
  ParamType,
  StateOptions,
  ToolOptions,
  ToolsetOptions,
} from './decorators/metadata.js';
export { Param } from './decorators/param.js';
export { State } from './decorators/state.js';
export { Tool } from './decorators/tool.js';
export { Toolset } from './decorators/toolset.js';
export type { Approval, ApprovalState } from './effects/approval-records.js';
export type { CallOptions, ErrorListener } from './pipeline/call.js';
export type { Middleware, ToolCall } from './core/middleware.js';
export type { ToolManagerOptions } from './manager/options.js';
export type { ListApprovalsOptions } from './manager/approvals.js';
export type { Decision } from './manager/decide.js';
export type { RelayedJob, RelayJobOptions } from './manager/relay-job.js';
export type { Relayed, RelayOptions } from './manager/relay.js';
export type { RelayedReply } from './manager/replies.js';
export type { ReconcileOptions, Reconciled } from './manager/outcomes.js';
export type { UnknownOutcome } from './effects/once-records.js';
export type {
  AnthropicCall,
  ChatCall,
  ChatCustomCall,
  GeminiCall,
  PlainCall,
  ProviderToolCall,
  ResponsesCall,
} from './formats/provider-calls.js';
export type { CallArguments } from './manager/typed-calls.js';
export type { DefinitionTypes, ToolArgs, ToolData, ToolName, Tools } from './core/tool-types.js';
export type {
  CancelJobOptions,
  Job,
  JobStep,
  ListJobsOptions,
  ResumeJobOptions,
} from './manager/job-api.js';
export type { Question } from './jobs/question-records.js';
export type { AnswerOptions } from './manager/questions.js';
export type { Verdict } from './manager/settle-job.js';
export type { DisabledTool, SwitchOptions } from './manager/switches.js';
export { ToolManager } from './manager/tool-manager.js';
export { toToolMessages, type ToolMessages } from './formats/tool-messages.js';
export type { ListedSchema, ToolEntries, ToolFormat } from './formats/list-entry.js';
export { MemoryStore } from './store/memory-store.js';
export type { StateSnapshot } from './store/snapshot.js';
export type {
  Lease,
  LockOptions,
  Pruned,
  RecordChange,
  RecordId,
  RecordKind,
  RecordQuery,
  Store,
  StoredRecord,
  WriteOptions,
} from './store/store.js';
export type { ToolItem } from './wiring/collect.js';
export {
  defineTool,
  type DefineToolOptions,
  type DurableToolOptions,
} from './wiring/define-tool.js';
export { defineToolSource, type ToolSourceOptions } from './wiring/define-tool-source.js';
export type { Patterns } from './wiring/discover.js';
export { createWorker, type Worker } from './worker/worker.js';
export type { WorkerOptions, WorkerScope } from './worker/options.js';
export type { Container, Provider, Token } from './wiring/providers.js';
