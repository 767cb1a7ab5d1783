// A call from a remote client, which hears of a decision, or gives one, by making the call again.
import { filterFor, mayUse } from '../catalogue/access.js';
import { CALL_TOOL } from '../catalogue/deferred.js';
import type { RegisteredTool } from '../catalogue/policy.js';
import { ConfigError } from '../core/errors.js';
import { mayAsk } from '../core/may-ask.js';
import { repairName } from '../core/repair-name.js';
import {
  awaitedIds,
  awaitedQuestions,
  jobUnderWay,
  latestApproval,
  ownApproval,
  type ToolResult,
} from '../core/result.js';
import { DEFAULT_SESSION, sessionGroup } from '../core/scope.js';
import { isRecord } from '../core/types.js';
import { isApprovalId, type Approval, type ApprovalState } from '../effects/approval-records.js';
import { fingerprint } from '../effects/stored-values.js';
import { StoredWait, type Asking } from '../effects/wait-records.js';
import { delivering, isOpen, readJob } from '../jobs/job-records.js';
import type { Question } from '../jobs/question-records.js';
import { checkCallOptions } from '../pipeline/batch.js';
import { report, type CallOptions, type Runtime } from '../pipeline/call.js';
import { jobErased } from '../pipeline/job-outcomes.js';
import { storeFailed } from '../pipeline/stop.js';
import { save } from '../store/save.js';
import { findApproval } from './approvals.js';
import { decide, decisionOf } from './decide.js';
import { asCaller, passOver } from './jobs.js';
import { checkReplies, stillOpen, takeReply, type Miss, type RelayedReply } from './replies.js';

/** The options of `relayCall`. */
export interface RelayOptions extends Omit<CallOptions, 'askOnly'> {
  /** Whether the user may decide the call's approvals, and can be asked now. Default: `false`. */
  askUser?: boolean | undefined;
  /** The user's answers, by approval id. An answer counts only if an equal call returned that approval in `ask`. */
  answers?: Readonly<Record<string, 'approve' | 'deny' | 'dismiss'>> | undefined;
  /** The user's replies, by question id. A reply counts only if an equal call returned that question. */
  replies?: Readonly<Record<string, RelayedReply>> | undefined;
  /** Who is stored as having decided. Default: the principal's id. */
  by?: string | undefined;
}

/** What `relayCall` gives. */
export interface Relayed {
  result: ToolResult;
  /** The approvals to put to the user. */
  ask: Approval[];
  /** The questions to put to the user. One whose answer was just refused has a `refusal`. */
  questions: Question[];
  /** Set where nothing ran now: the id of the approval, decided earlier, whose outcome `result` is. */
  outcomeOf?: string | undefined;
}

/** It bounds the reads that one request can cause. A job with more approvals asks in rounds. */
const MOST_ASKED = 1000;
const REPEATED = 'It only repeated a call that had just been decided.';

type Answer = Asking & { readonly approve: boolean | undefined };

/** One request's call. */
export class Relay {
  #stored: StoredWait | undefined;
  readonly #answers = new Map<string, Answer>();
  /** The replies that left their questions open. */
  readonly #misses = new Map<string, Miss>();
  /** What the stored wait named when the request came. */
  #awaited: string | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly request: { name: string; args: object; make: () => Promise<ToolResult> },
    private readonly options: RelayOptions,
  ) {
    checkCallOptions(options);
    if (!isRecord(options.answers ?? {}))
      throw new ConfigError("relayCall: write `answers` as { [approval.id]: 'approve' }.");
    checkReplies(options.replies, 'relayCall');
  }

  /** A call that can't wait never needs this. */
  get #wait(): StoredWait {
    const { runtime, request, options } = this;
    this.#stored ??= new StoredWait(
      runtime.store,
      sessionGroup(options),
      fingerprint(request.name, request.args),
    );
    return this.#stored;
  }

  async run(): Promise<Relayed> {
    if (this.runtime.activity.closed) return settled(await this.request.make());
    let repliedTo: string | undefined;
    try {
      await this.#readAnswers();
      repliedTo = await this.#takeReplies();
      if (this.#mayNeedApproval()) this.#awaited = await this.#wait.approvalId();
    } catch (error) {
      return this.#withoutStore(error);
    }
    const jobId = repliedTo ?? [...this.#answers.values()].find((answer) => answer.jobId)?.jobId;
    if (jobId) return this.#goOn(jobId);

    const approval = await this.#latest([...this.#answers.keys()][0] ?? this.#awaited);
    if (!approval || !this.#mayUse(approval.tool)) return this.#goOn(undefined);
    const { id, status } = approval;
    const approve = status === 'pending' ? this.#answers.get(id)?.approve : true;
    if (approve === undefined) return this.#repeat(id);
    const result =
      approval.result ??
      (await (status === 'pending' ? undefined : this.#outcomeOf(approval))) ??
      (await this.#decide(id, approve, this.options.signal));
    if (ownApproval(result) !== undefined) return this.#answer(result);

    const decided = await findApproval(this.runtime, id);
    const started = decided?.startedJobId ?? jobOf(result);
    // A client that has left never saw the outcome, so it is kept for the next try.
    const isOver = started || (decided?.status !== 'pending' && !this.options.signal?.aborted);
    if (isOver && (await this.#latest(this.#awaited))?.id === id)
      await this.#wait.replace(this.#awaited, undefined);
    if (started) return this.#goOn(this.#answers.size > 0 ? started : undefined);
    return { ...settled(result), outcomeOf: status === 'pending' ? undefined : id };
  }

  /** A call that may be a repeat mustn't run. Any other goes on, and fails if it needs the store itself. */
  async #withoutStore(error: unknown): Promise<Relayed> {
    const { runtime, request, options } = this;
    const { session = DEFAULT_SESSION, answers, replies } = options;
    const call = { batch: { runtime }, id: '', name: request.name, session };
    const tool = this.#namedTool();
    if (
      Object.keys({ ...answers, ...replies }).length > 0 ||
      (tool && mayAsk(tool, runtime.registry.hasGuard()))
    )
      return settled(storeFailed(call, error));
    report(call, error);
    return settled(await request.make());
  }

  async #readAnswers(): Promise<void> {
    const given = Object.entries(this.options.answers ?? {}).filter(([id]) => isApprovalId(id));
    for (const [id, said] of given.slice(0, MOST_ASKED)) {
      const asking = await this.#wait.asking(id);
      const approve = said === 'approve' || (said === 'deny' ? false : undefined);
      if (asking) this.#answers.set(id, { ...asking, approve });
    }
  }

  /** Gives the job that asked, if there is one. */
  async #takeReplies(): Promise<string | undefined> {
    const given = Object.entries(this.options.replies ?? {}).filter(([id]) => isApprovalId(id));
    let jobId: string | undefined;
    for (const [id, reply] of given.slice(0, MOST_ASKED)) {
      const asker = (await this.#wait.asking(id))?.jobId;
      const job = asker && (await readJob(this.runtime.store, asker));
      jobId ??= asker;
      if (!job || !this.#mayUse(job.tool)) continue;
      const miss = await takeReply(this.runtime, id, reply, this.options);
      if (miss) this.#misses.set(id, miss);
    }
    return jobId;
  }

  /** Makes a call whose approval is pending. If that is decided meanwhile, the call mustn't ask anew. */
  async #repeat(pendingId: string): Promise<Relayed> {
    const result = await this.request.make();
    const id = ownApproval(result);
    const isStray =
      id !== undefined &&
      id !== pendingId &&
      (await this.#latest(pendingId))?.status === 'approved' &&
      (await this.#wait.approvalId()) !== id;
    if (!isStray) return this.#answer(result);
    await decisionOf(this.runtime, id, { withdrawal: REPEATED });
    return this.run();
  }

  /** Makes the call, and decides what its job waits for as the user has said. */
  async #goOn(jobId: string | undefined): Promise<Relayed> {
    const unheeded = new Map(this.#answers);
    let result = await this.#pass(jobId);
    for (;;) {
      // While a pass runs in the background, the result doesn't say what else the job waits for.
      const awaited = jobUnderWay(result)
        ? (await pendingAmong(this.runtime, [...unheeded.keys()])).map(({ id }) => id)
        : awaitedIds(result);
      const told = awaited.filter((id) => unheeded.get(id)?.approve !== undefined);
      const waiting = jobOf(result) ?? jobUnderWay(result);
      if (told.length === 0 || !waiting) return this.#answer(result);
      for (const id of told) {
        // A child gets no signal, since one that is cut short would leave its job unknown.
        await this.#decide(id, unheeded.get(id)!.approve!, undefined);
        unheeded.delete(id);
      }
      result = await this.#pass(waiting);
    }
  }

  /** An answer goes to the job that asked, even if that has ended. An equal call would start another. */
  async #pass(jobId: string | undefined): Promise<ToolResult> {
    const { runtime, request, options } = this;
    if (jobId === undefined) return request.make();
    const job = await readJob(runtime.store, jobId);
    if (!job) return jobErased({ id: '', name: request.name }).result;
    const isInBackground = isOpen(job) && runtime.registry.get(job.tool)?.policy.background;
    if (isInBackground || !this.#mayUse(job.tool)) return request.make();
    const { result, outcome } = await passOver(runtime, asCaller(job, options.principal), options);
    // If this write fails, the next equal call gets the same result, and runs nothing.
    if (outcome && !outcome.isOpen) await save(runtime.store, [delivering(jobId)], []);
    return result;
  }

  /** Stores what the call waits for, and what the user is asked, before the client hears of either. */
  async #answer(result: ToolResult): Promise<Relayed> {
    const own = ownApproval(result);
    if (own !== undefined && own !== this.#awaited) await this.#wait.replace(this.#awaited, own);
    const ids = awaitedIds(result);
    const questionIds = jobUnderWay(result) ? [...this.#misses.keys()] : awaitedQuestions(result);
    const isDismissed =
      ids.some((id) => this.#answers.has(id)) ||
      questionIds.some((id) => this.#misses.has(id) && !this.#misses.get(id)!.refusal);
    if (isDismissed) return settled(result);
    const ask = this.options.askUser ? await pendingAmong(this.runtime, ids) : [];
    const open = await stillOpen(this.runtime, questionIds.slice(0, MOST_ASKED));
    const questions = open.map((question) => ({ ...question, ...this.#misses.get(question.id) }));
    const asked = [...ask, ...questions].map(({ id }) => id);
    const jobId = jobOf(result) ?? jobUnderWay(result);
    if (asked.length > 0) await this.#wait.noteAsking(asked, jobId ? { jobId } : {});
    return { result, ask, questions };
  }

  /** Deciding again waits for a call that is still running, but only staff can decide their requests. */
  async #outcomeOf({ id, approvers }: Approval): Promise<ToolResult | undefined> {
    const { locals, signal, onProgress } = this.options;
    if (!approvers) return undefined;
    return (await decisionOf(this.runtime, id, { locals, signal, onProgress }))?.result;
  }

  #decide(id: string, approve: boolean, signal: AbortSignal | undefined): Promise<ToolResult> {
    const { principal, by = principal?.id, locals, onProgress } = this.options;
    return decide(this.runtime, id, { approve, by, locals, signal, onProgress });
  }

  async #latest(id: string | undefined): Promise<ApprovalState | undefined> {
    if (id === undefined) return undefined;
    return latestApproval({ findApproval: (next) => findApproval(this.runtime, next) }, id);
  }

  #mayUse(name: string): boolean {
    const tool = this.runtime.registry.get(name);
    return !!tool && mayUse(tool, this.options.principal, filterFor(this.options.only));
  }

  /** Middleware may lead a call to any tool. */
  #mayNeedApproval(): boolean {
    const { registry, middleware } = this.runtime;
    const tool = middleware.length === 0 && this.#namedTool();
    return (tool ? [tool] : registry.all()).some((each) => mayAsk(each, registry.hasGuard()));
  }

  #namedTool(): RegisteredTool | undefined {
    const { registry } = this.runtime;
    const { name, args } = this.request;
    const find = (given: string) => registry.get(given) ?? registry.get(repairName(given));
    const inner = repairName(name) === CALL_TOOL && isRecord(args) && args.name;
    return find(name) ?? (typeof inner === 'string' ? find(inner) : undefined);
  }
}

/** Those that the user may be asked about. */
export async function pendingAmong(runtime: Runtime, ids: readonly string[]): Promise<Approval[]> {
  const found = await Promise.all(ids.map((id) => findApproval(runtime, id)));
  return found
    .flatMap((one) => (one?.status === 'pending' && !one.approvers ? one : []))
    .slice(0, MOST_ASKED);
}

function settled(result: ToolResult): Relayed {
  return { result, ask: [], questions: [] };
}

/** The job that waits for its questions, or for the approvals of its children. */
function jobOf(result: ToolResult): string | undefined {
  const waits = awaitedIds(result).length + awaitedQuestions(result).length > 0;
  return !result.success && waits ? result.error.jobId : undefined;
}
