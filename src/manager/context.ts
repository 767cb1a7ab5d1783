import { nodeCrypto } from '../core/crypto.js';
import type { ProgressUpdate, ToolContext } from '../core/context.js';
import type { Principal } from '../core/scope.js';
import { notify, type Call } from './call.js';

/** The context of one attempt. Its signal and key are made only if the tool asks for them. */
export class CallContext implements ToolContext {
  // Getters on the prototype would be left out of `{ ...context }`, though its type would have them.
  static readonly #SIGNAL: PropertyDescriptor = {
    enumerable: true,
    get(this: CallContext): AbortSignal {
      return (this.#controller ??= new AbortController()).signal;
    },
  };
  static readonly #KEY: PropertyDescriptor = {
    enumerable: true,
    get(this: CallContext): string {
      return (this.#call.idempotencyKey ??= nodeCrypto().randomUUID());
    },
  };

  readonly callId: string;
  readonly tool: string;
  readonly session: string;
  readonly principal: Principal | undefined;
  readonly attempt: number;
  readonly state: object | undefined;
  declare readonly signal: AbortSignal;
  declare readonly idempotencyKey: string;
  readonly #call: Call;
  #controller: AbortController | undefined;
  #ended = false;

  constructor(call: Call, attempt: number, state?: object) {
    this.callId = call.id;
    this.tool = call.name;
    this.session = call.session;
    this.principal = call.principal;
    this.attempt = attempt;
    this.state = state;
    this.#call = call;
    Object.defineProperty(this, 'signal', CallContext.#SIGNAL);
    Object.defineProperty(this, 'idempotencyKey', CallContext.#KEY);
  }

  readonly progress = (update: ProgressUpdate | string): void => {
    const call = this.#call;
    const { onProgress } = call.batch.options;
    if (this.#ended || !onProgress) return;
    const fields = typeof update === 'string' ? { message: update } : update;
    notify(call, () => onProgress({ ...fields, toolCallId: call.id, name: call.name }));
  };

  /** Ends an attempt's context: later progress is dropped. With a reason, its signal aborts. */
  static end(context: CallContext, abortReason?: unknown): void {
    context.#ended = true;
    if (abortReason !== undefined)
      (context.#controller ??= new AbortController()).abort(abortReason);
  }
}
