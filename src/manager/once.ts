import type { ToolResult } from '../core/result.js';
import { jsonOf } from '../core/serialise.js';
import type { Json } from '../core/types.js';
import { onceGroup } from '../store/ids.js';
import { withLock } from '../store/locks.js';
import { fromRecord, toRecord } from '../store/records.js';
import type { RecordChange, RecordId } from '../store/store.js';
import type { ValidCall } from './call.js';
import { failed, outcomeUnknown } from './results.js';
import {
  fingerprintsOf,
  isSameRequest,
  keep,
  type Fingerprints,
  restoreResult,
  storeResult,
  type StoredResult,
} from './stored-values.js';

/** Written before a `once` tool runs. If it is there while its lock is free, the outcome is unknown. */
export interface ClaimRecord {
  tool: string;
  key: string;
  args: Json;
  session: string;
  principal: Json;
  startedAt: number;
}

/** A settled key. It has no result where a person said that the effect happened. */
export interface ReceiptRecord extends Partial<Fingerprints> {
  tool: string;
  key: string;
  principalId?: string | null;

  result?: StoredResult;
}

export const claimId = (group: string): RecordId => ({ kind: 'claim', group, key: '' });
export const receiptId = (group: string): RecordId => ({ kind: 'receipt', group, key: '' });

/** One call's hold on a `once` key. */
export class OnceKey {
  readonly claim: RecordId;
  readonly #call: ValidCall;
  readonly #key: string;
  readonly #fingerprints: Fingerprints;

  constructor(call: ValidCall, key: string) {
    this.claim = claimId(onceGroup(call.principal?.tenant, call.name, key));
    this.#call = call;
    this.#key = key;
    // Taken now, since the tool may change its arguments.
    this.#fingerprints = fingerprintsOf(call);
    call.idempotencyKey = this.claim.group.slice(this.claim.group.indexOf(':') + 1);
  }

  /** Answers from the key's earlier call, after waiting for one that is running. */
  earlierAnswer(): Promise<ToolResult | undefined> {
    const { batch, signal } = this.#call;
    return withLock(batch.runtime.store, this.claim, () => this.answerUnderLock(), { signal });
  }

  /** Undefined means that the key is free. */
  async answerUnderLock(): Promise<ToolResult | undefined> {
    const settled = await this.settledAnswer();
    if (settled || (await this.#call.batch.runtime.store.read(this.claim)) === undefined)
      return settled;
    return outcomeUnknown(
      this.#call,
      'an earlier call for the same thing never finished, so this one did not run',
    );
  }

  /** Answers from the key's receipt, if it has one. That needs no lock, since a receipt never changes. */
  async settledAnswer(): Promise<ToolResult | undefined> {
    const call = this.#call;
    const receipt = fromRecord<ReceiptRecord>(
      await call.batch.runtime.store.read(receiptId(this.claim.group)),
    );
    if (!receipt) return undefined;
    const isSameCall =
      receipt.principalId === (call.principal?.id ?? null) &&
      isSameRequest(receipt, this.#fingerprints);
    if (receipt.result && isSameCall) {
      return {
        ...restoreResult(call, receipt.result),
        ...(call.repairs && { repairs: call.repairs }),
      };
    }
    return failed(call, {
      code: 'ALREADY_DONE',
      message: 'This has already been done, so it was not done again.',
      suggestion: "Don't repeat it. Look up the current status if the user needs it.",
    });
  }

  claiming(): RecordChange {
    const { name, args, session, principal } = this.#call;
    const record = {
      tool: name,
      key: this.#key,
      args: jsonOf(args),
      session,
      principal: keep(principal),
      startedAt: Date.now(),
    };
    return { ...this.claim, value: toRecord<ClaimRecord>(record) };
  }

  freeing(): RecordChange {
    return { ...this.claim, value: undefined };
  }

  settling(result: ToolResult): RecordChange[] {
    const receipt = toRecord<ReceiptRecord>({
      tool: this.#call.name,
      key: this.#key,
      principalId: this.#call.principal?.id ?? null,
      ...this.#fingerprints,
      result: storeResult(result),
    });
    return [this.freeing(), { ...receiptId(this.claim.group), value: receipt }];
  }
}
