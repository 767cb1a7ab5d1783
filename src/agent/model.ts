import type { Json, ObjectSchema } from '../core/types.js';

/** Tokens used, as the provider counts them. */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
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
 */
export type ModelMessage =
  | { role: 'user' | 'note'; content: string }
  | { role: 'assistant'; content: string; toolCalls: readonly ModelToolCall[]; native?: Json }
  | { role: 'tool'; content: string; toolCallId: string; name: string; success: boolean };

/** What a model is asked. Treat all of it as read-only. */
export interface ModelRequest {
  instructions: string | undefined;
  messages: readonly ModelMessage[];
  tools: readonly { name: string; description: string; parameters: ObjectSchema }[];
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
  /** What the provider needs to see again, such as reasoning. It comes back on this message. */
  native?: Json | undefined;
}

/** A language model, as the agent sees it. It reports a provider's failure with `ModelError`. */
export interface Model {
  /** The model's name, for traces. */
  readonly name?: string | undefined;
  /** The provider's name, for traces. */
  readonly provider?: string | undefined;
  respond(request: ModelRequest): Promise<ModelReply>;
}
