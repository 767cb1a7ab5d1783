import type { Awaitable } from '../core/types.js';
import type { Model, ModelReply, ModelRequest } from '../index.js';

/** One reply of a script. A string is short for `{ text }`, and an error is thrown. */
export type ScriptedReply =
  | string
  | Error
  | (Partial<Omit<ModelReply, 'toolCalls'>> & {
      /** `arguments` is an object, or text to send exactly as written. */
      toolCalls?: readonly { name: string; arguments?: unknown; id?: string }[];
    });

export type Script = readonly (
  | ScriptedReply
  | ((request: ModelRequest) => Awaitable<ScriptedReply>)
)[];

/** A model that gives the replies you wrote, in order, for testing an agent offline. */
export class ScriptedModel implements Model {
  readonly name: string = 'scripted';
  /** Set it to have tools' images and files in `requests`. */
  toolMedia?: boolean;
  /** What it has been asked so far. */
  readonly requests: ModelRequest[] = [];
  readonly #script: Script;
  #calls = 0;

  /** Each item is a reply, or a function that makes one from the request. */
  constructor(script: Script) {
    this.#script = [...script];
  }

  async respond(request: ModelRequest): Promise<ModelReply> {
    const count = this.requests.push(request);
    const item = this.#script[count - 1];
    if (item === undefined) {
      throw new Error(
        `ScriptedModel: request ${count} has no reply, since the script has ${this.#script.length}. ` +
          'Add a reply, and end each run with text.',
      );
    }
    const reply = typeof item === 'function' ? await item(request) : item;
    if (reply instanceof Error) throw reply;
    if (typeof reply === 'string') return { text: reply };
    const toolCalls = reply.toolCalls?.map((call) => ({
      id: call.id ?? `call_${++this.#calls}`,
      name: call.name,
      arguments:
        typeof call.arguments === 'string' ? call.arguments : JSON.stringify(call.arguments ?? {}),
    }));
    return { ...reply, text: reply.text ?? '', toolCalls };
  }
}
