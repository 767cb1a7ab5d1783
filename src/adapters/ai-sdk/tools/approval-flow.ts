import type { ModelMessage } from 'ai';
import { messageOf } from '../../../core/errors.js';
import { namesThatMayAsk } from '../../../core/may-ask.js';
import { awaitedApproval, isForStaff, ownApproval } from '../../../core/result.js';
import { warn } from '../../../core/warn.js';
import {
  ConfigError,
  type CallOptions,
  type ToolManager,
  type ToolResult,
} from '../../../index.js';

interface Call {
  id: string;
  name: string;
  arguments: unknown;
}

const LAPSED =
  "The user's approval no longer stands: it was used or has expired, or what the call would do has changed. Nothing ran now.";

/**
 * Ties the SDK's approval requests, which live in the client's messages, to the manager's. An answer
 * counts only while the manager holds a request for that very call and preview.
 */
export class ApprovalFlow {
  readonly #neverAsk: Set<string>;
  readonly #denying: Promise<void>;

  constructor(
    private readonly tools: ToolManager,
    private readonly scope: CallOptions,
    messages: readonly ModelMessage[],
  ) {
    if (!Array.isArray(messages)) {
      throw new ConfigError(
        'toAiSdkTools: write `askUser: { messages }`, with the messages that you give the SDK.',
      );
    }
    const described = tools.describeTools();
    const asking = new Set(namesThatMayAsk(described));
    const unasking = described.filter(({ name, policy }) => policy.approvers ?? !asking.has(name));
    this.#neverAsk = new Set(unasking.map(({ name }) => name));
    // The SDK tells a tool nothing of a denial, and its request would stay open for anyone to approve.
    this.#denying = this.#deny(messages).catch((error: unknown) =>
      warn(`toAiSdkTools: a denial couldn't be stored: ${messageOf(error)}`),
    );
  }

  mayAsk(name: string): boolean {
    return !this.#neverAsk.has(name);
  }

  /** Whether the call needs approval. If so, the manager now holds the request. */
  async ask(call: Call): Promise<boolean> {
    await this.#denying;
    return (await this.#requestFor(call)) !== undefined;
  }

  isApproved(callId: string, messages: readonly ModelMessage[] = []): boolean {
    return answersIn(messages).some(({ call, approved }) => approved && call.id === callId);
  }

  async runApproved(call: Call, signal: AbortSignal | undefined): Promise<ToolResult> {
    await this.#denying;
    const { session, principal, locals, onProgress } = this.scope;
    const waiting = await this.tools.pendingApprovals({ session, principal });
    const make = async (): Promise<ToolResult> =>
      (await this.tools.callTools([call], { ...this.scope, signal }))[0]!;
    let result = await make();
    // The user has answered for this call alone, and never for a call that its job makes.
    const asked = waiting.find(({ id, jobId }) => id === usersApproval(result) && !jobId);
    if (asked) {
      const decision = { approve: true, by: this.#by, locals, signal, onProgress };
      result = await this.tools.decide(asked.id, decision);
      // Until a call has had a job's result, the next equal call would get it.
      const isOver = awaitedApproval(result) === undefined && !signal?.aborted;
      if (isOver && (await this.tools.findApproval(asked.id))?.startedJobId) result = await make();
    }
    const unseen = usersApproval(result);
    if (unseen === undefined) return result;

    // The user hasn't seen this request, so sending the same answer again must not find it.
    await this.tools.decide(unseen, { approve: false, reason: LAPSED });
    const suggestion = 'If the user still wants it, make the call again to ask them anew.';
    const error = { code: 'APPROVAL_DENIED', message: LAPSED, suggestion };
    return { ...result, success: false, error, content: JSON.stringify({ error }) };
  }

  get #by(): string {
    return this.scope.principal?.id ?? 'AI SDK client';
  }

  async #deny(messages: readonly ModelMessage[]): Promise<void> {
    for (const { call, approved, reason } of answersIn(messages)) {
      const id = approved ? undefined : await this.#requestFor(call);
      if (id !== undefined) await this.tools.decide(id, { approve: false, by: this.#by, reason });
    }
  }

  async #requestFor(call: Call): Promise<string | undefined> {
    const [result] = await this.tools.callTools([call], { ...this.scope, askOnly: true });
    return usersApproval(result);
  }
}

/** The approval that a call needs before it starts, unless that is for staff. */
function usersApproval(result: ToolResult | undefined): string | undefined {
  const id = ownApproval(result);
  return id === undefined || isForStaff(id) ? undefined : id;
}

/** The answers that the SDK acts on: those in the last message. */
function answersIn(
  messages: readonly ModelMessage[],
): { call: Call; approved: boolean; reason: string | undefined }[] {
  const last = messages.at(-1);
  if (last?.role !== 'tool') return [];
  const asked = messages.flatMap(({ role, content }) =>
    role === 'assistant' && typeof content !== 'string' ? content : [],
  );
  const requests = asked.filter((part) => part.type === 'tool-approval-request');
  const calls = asked.filter((part) => part.type === 'tool-call');
  return last.content.flatMap((part) => {
    if (part.type !== 'tool-approval-response') return [];
    const request = requests.findLast(({ approvalId }) => approvalId === part.approvalId);
    const found = calls.findLast(({ toolCallId }) => toolCallId === request?.toolCallId);
    if (!found) return [];
    const call = { id: found.toolCallId, name: found.toolName, arguments: found.input };
    return { call, approved: part.approved, reason: part.reason };
  });
}
