import 'reflect-metadata';

export type { ProgressUpdate, ToolContext, ToolProgress } from './core/context.js';
export { ConfigError, ToolError } from './core/errors.js';
export type { ToolResult } from './core/result.js';
export type { Principal, Scope } from './core/scope.js';
export { toolOutput } from './core/tool-output.js';
export { Args } from './decorators/args.js';
export { Context } from './decorators/context.js';
export { Describe } from './decorators/describe.js';
export { Param } from './decorators/param.js';
export { State } from './decorators/state.js';
export { Tool } from './decorators/tool.js';
export { Toolset } from './decorators/toolset.js';
export { MemoryStore } from './store/memory-store.js';
export type {
  Lease,
  RecordChange,
  RecordId,
  RecordQuery,
  Store,
  StoredRecord,
} from './store/store.js';
