export { Agent } from './agent.js';
export { ModelError } from './model-error.js';
export type { MediaPart, MessagePart, Part } from '../core/parts.js';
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
export type { AgentOptions } from './options.js';
export type { AgentEvent, AgentRun, RunOptions } from './run.js';
