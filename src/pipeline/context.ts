import type { CallContext, Locals, ProgressUpdate } from '../core/context.js';
import { asUuid, digest, nodeCrypto } from '../core/crypto.js';
import type { Principal } from '../core/scope.js';
import { grantOf } from '../effects/approval-records.js';
import { idempotencyKeyOf } from '../effects/once-records.js';
import { fingerprint } from '../effects/stored-values.js';
import { approvalOf } from '../jobs/parent.js';
import { idempotencyKeyOfStep } from '../jobs/step-records.js';
import { notify, type StageCall } from './call.js';

/** By the call's arguments, which all its attempts and callbacks share. */
const randomKeys = new WeakMap<object, string>();

/** The context of one attempt or callback. Its signal and key are made only if they are asked for. */
export class LiveContext implements CallContext {
  // Getters on the prototype would be left out of `{ ...context }`, though its type would have them.
  static readonly #SIGNAL: PropertyDescriptor = {
    enumerable: true,
    get(this: LiveContext): AbortSignal {
      return (this.#controller ??= new AbortController()).signal;
    },
  };
  static readonly #KEY: PropertyDescriptor = {
    enumerable: true,
    get(this: LiveContext): string {
      return idempotencyKeyFor(this.#call);
    },
  };

  readonly callId: string;
  readonly tool: string;
  readonly session: string;
  readonly principal: Principal | undefined;
  readonly locals: Locals;
  readonly attempt: number;
  readonly state: object | undefined;
  readonly preview: unknown;
  declare readonly approval: CallContext['approval'];
  declare readonly signal: AbortSignal;
  declare readonly idempotencyKey: string;
  readonly #call: StageCall;
  #controller: AbortController | undefined;
  #ended = false;

  constructor(call: StageCall, state?: object) {
    this.callId = call.id;
    this.tool = call.name;
    this.session = call.session;
    this.principal = call.principal;
    this.locals = call.locals;
    this.attempt = call.attempt ?? 1;
    this.state = state;
    // A copy, so that nothing can change what is compared with the approved one.
    this.preview = typeof call.preview === 'object' ? structuredClone(call.preview) : call.preview;
    const decision = approvalOf(call)?.decision;
    const approval = call.job?.record?.approval ?? (decision && grantOf(decision));
    if (approval) this.approval = structuredClone(approval);
    this.#call = call;
    Object.defineProperty(this, 'signal', LiveContext.#SIGNAL);
    Object.defineProperty(this, 'idempotencyKey', LiveContext.#KEY);
  }

  readonly progress = (update: ProgressUpdate | string): void => {
    const call = this.#call;
    const { onProgress } = call.batch.options;
    if (this.#ended || !onProgress) return;
    const fields = typeof update === 'string' ? { message: update } : update;
    notify(call, () => onProgress({ ...fields, toolCallId: call.id, name: call.name }));
  };

  /** Ends an attempt's context: later progress is dropped. With a reason, its signal aborts. */
  static end(context: LiveContext, abortReason?: unknown): void {
    context.#ended = true;
    if (abortReason !== undefined)
      (context.#controller ??= new AbortController()).abort(abortReason);
  }

  static hasEnded(context: LiveContext): boolean {
    return context.#ended;
  }

  /** The call that a context belongs to. */
  static callOf(context: object): StageCall | undefined {
    return #call in context ? context.#call : undefined;
  }
}

function idempotencyKeyFor({
  once,
  job,
  batch,
  parent,
  tool,
  name,
  arguments: input,
  args,
}: StageCall): string {
  if (batch.lineage?.step) return idempotencyKeyOfStep(batch.lineage.step.id);
  if (job?.record && (!once || tool.policy.durable)) return job.id;
  if (once) return idempotencyKeyOf(once.group, undefined);
  let key = randomKeys.get(args);
  // A call that is replayed after a crash must give the key that it gave before.
  key ??= parent
    ? asUuid(digest(parent.key + fingerprint(name, input)))
    : nodeCrypto().randomUUID();
  randomKeys.set(args, key);
  return key;
}
