export type { MediaPart, MessagePart, Part } from '../core/parts.js';
export { Agent } from './agent.js';
export type { NewMessage } from './append.js';
export type { AsToolOptions } from './as-tool.js';
export type { OutputSchema } from './run.js';
export type { HistoryOptions, StoredMessage } from './history.js';
export type {
  Model,
  ModelMessage,
  ModelReply,
  ModelRequest,
  ModelTool,
  ModelToolCall,
  ToolChoice,
  Usage,
} from './model.js';
export { ModelError } from './model-error.js';
export type { AgentOptions } from './options.js';
export type { StepInfo, StepOptions } from './step-options.js';
export {
  RepeatedMessageError,
  RunStoppedError,
  type AgentEvent,
  type AgentRun,
  type PendingJob,
  type RunOptions,
} from './run.js';
