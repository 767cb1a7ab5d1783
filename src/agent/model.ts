import type { MessagePart } from '../core/parts.js';
import type { Json, ObjectSchema } from '../core/types.js';

/** Tokens used, as the provider counts them. */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  /** How many of `inputTokens` came from the provider's cache, where it says. */
  cachedInputTokens?: number | undefined;
  /** How many of `outputTokens` were reasoning, where the provider says. */
  reasoningTokens?: number | undefined;
}

/** A call that a model asks for. */
export interface ModelToolCall {
  id: string;
  name: string;
  /** JSON text. */
  arguments: string;
}

/**
 * One message of a conversation. Each call is followed by exactly one `tool` message, in call
 * order. A `note` is the agent's own advice to the model.
 *
 * A user's `parts` are the whole message, so send them in place of `content`. A tool's `parts` are
 * its images, audio and files alone, so send them after `content`.
 */
export type ModelMessage =
  | { role: 'user' | 'note'; content: string; parts?: readonly MessagePart[] }
  | { role: 'assistant'; content: string; toolCalls: readonly ModelToolCall[]; native?: Json }
  | {
      role: 'tool';
      content: string;
      toolCallId: string;
      name: string;
      success: boolean;
      parts?: readonly MessagePart[];
    };

/** A tool that a model is offered. */
export interface ModelTool {
  name: string;
  description: string;
  /** The arguments' JSON Schema, rewritten so that OpenAI and compatible servers take it. */
  parameters: ObjectSchema;
  /**
   * The same in plain 2020-12, to make another provider's dialect from. It isn't enumerable, so
   * the tool can still be sent to a provider as it is.
   */
  readonly schema?: ObjectSchema | undefined;
}

/** Whether the model may, must or must not call a tool, or which one it must call. */
export type ToolChoice = 'auto' | 'required' | 'none' | { name: string };

/** What a model is asked. Treat all of it as read-only. */
export interface ModelRequest {
  instructions: string | undefined;
  messages: readonly ModelMessage[];
  tools: readonly ModelTool[];
  /** Without it, the model chooses. */
  toolChoice?: ToolChoice | undefined;
  /** How many of the conversation's first turns are left out of `messages`, if any are. */
  omittedTurns?: number | undefined;
  signal: AbortSignal;
  /** Reports the reply's text piece by piece. A model that doesn't stream needn't call it. */
  onText: (text: string) => void;
}

/** What a model answers. */
export interface ModelReply {
  text: string;
  /** The calls as the model wrote them. The agent mends ids, names and arguments. */
  toolCalls?: readonly ModelToolCall[] | undefined;
  usage?: Usage | undefined;
  /** The provider stopped the reply early, so none of its calls may run. */
  cutOff?: boolean | undefined;
  /** With `cutOff`, the provider's word for why it stopped, such as `content_filter`. */
  stopReason?: string | undefined;
  /** What the provider needs to see again, such as reasoning. It comes back on this message. */
  native?: Json | undefined;
}

/** A language model, as the agent sees it. It reports a provider's failure with `ModelError`. */
export interface Model {
  /** The model's name, for traces. */
  readonly name?: string | undefined;
  /** The provider's name, for traces. */
  readonly provider?: string | undefined;
  /** Whether it takes the images and files that tools give. Default: it gets only their text. */
  readonly toolMedia?: boolean | undefined;
  respond(request: ModelRequest): Promise<ModelReply>;
}

/** Adds the neutral schema to a listed tool. */
export function offered(tool: ModelTool, schema: ObjectSchema = tool.parameters): ModelTool {
  return Object.defineProperty(tool, 'schema', { value: schema });
}
