import type {
  CallToolResult,
  ClientCapabilities,
  InputRequiredResult,
  ServerContext,
} from '@modelcontextprotocol/server';
import { digest } from '../../../core/crypto.js';
import { canonicalJson } from '../../../core/json.js';
import { awaitedIds, latestApproval, ownApproval } from '../../../core/result.js';
import { sessionGroup } from '../../../core/scope.js';
import { printable } from '../../../core/text.js';
import { isRecord } from '../../../core/types.js';
import type { Approval, CallOptions, ToolManager, ToolResult } from '../../../index.js';
import { toCallResult, toFailure, type Recipient } from './call-result.js';
import type { ServerSdk } from './sdk.js';

export type Answer = CallToolResult | InputRequiredResult;

/** One `tools/call` request. */
interface Exchange extends Recipient {
  readonly name: string;
  readonly args: Record<string, unknown>;
  readonly options: CallOptions;
  readonly context: ServerContext;
}

const MOST_REMEMBERED = 10_000;

/** Makes a request's call, and answers for it while it waits for a person. */
export class Approvals {
  /**
   * Deciding runs the stored call, long after MCP's request was answered. So this has the approval
   * that each call needs to start, whose outcome a repeat gets. A job is found in the store instead.
   */
  readonly #awaited = new Map<string, { id: string; isPrompted: boolean }>();

  constructor(
    private readonly sdk: ServerSdk,
    private readonly tools: ToolManager,
    private readonly askUser: boolean,
  ) {}

  /** `toAnswer` is given the result of a call that has just been made, and waits for nobody. */
  async call(exchange: Exchange, toAnswer: (result: ToolResult) => Answer): Promise<Answer> {
    const { name, args, options } = exchange;
    const heeded = new Set<string>();
    for (;;) {
      const collected = await this.#collect(exchange);
      if (collected) return collected;
      const result = await this.tools.call(name, args, options);
      const ids = awaitedIds(result);
      if (ids.length === 0) return toAnswer(result);

      // A reply counts only for an approval that this very call waits for.
      const told = ids.filter((id) => !heeded.has(id) && this.#verdict(exchange, id) !== undefined);
      if (told.length === 0) return this.#request(exchange, result);
      for (const id of told) {
        heeded.add(id);
        // The next round collects the call's own approval, which another replica has asked about.
        if (id === ownApproval(result)) this.#remember(exchange, id, false);
        // A child gets no signal, since one that is cut short would leave its job unknown.
        else await this.#decideAsTold(exchange, id, undefined);
      }
    }
  }

  /** The answer for a call that waits: a prompt for each approval, or how they get decided. */
  async #request(exchange: Exchange, result: ToolResult): Promise<Answer> {
    const ids = awaitedIds(result);
    const own = ownApproval(result);
    const mayAsk = this.#canAsk(exchange) && !ids.some((id) => this.#reply(exchange, id));
    if (own !== undefined) this.#remember(exchange, own, mayAsk);
    const found = mayAsk ? await Promise.all(ids.map((id) => this.tools.findApproval(id))) : [];
    const questions = found.flatMap((approval) =>
      approval?.status === 'pending' ? [[approval.id, this.#question(approval)] as const] : [],
    );
    if (questions.length === 0) return toFailure(waitingText(exchange.name, result), exchange);
    return this.sdk.inputRequired({ inputRequests: Object.fromEntries(questions) });
  }

  #question(approval: Approval): ReturnType<ServerSdk['inputRequired']['elicit']> {
    return this.sdk.inputRequired.elicit({
      message: questionFor(approval),
      requestedSchema: {
        type: 'object',
        properties: { approve: { type: 'boolean', title: 'Approve', default: false } },
        required: ['approve'],
      },
    });
  }

  /** The outcome of the approval that this same call asked for earlier, if it is decided. */
  async #collect(exchange: Exchange): Promise<Answer | undefined> {
    if (this.#awaited.size === 0) return undefined;
    const key = keyOf(exchange);
    const first = this.#awaited.get(key);
    const approval = first && (await latestApproval(this.tools, first.id));
    if (!approval || !this.#mayUse(exchange, approval.tool)) return undefined;

    const { id, status, by } = approval;
    if (this.#reply(exchange, id)) first.isPrompted = false;
    if (first.isPrompted && by === deciderOf(exchange)) {
      // The user's reply went to another replica, which gave the outcome. So this is a new call.
      this.#awaited.delete(key);
      return undefined;
    }
    const { locals, signal, onProgress } = exchange.options;
    const result =
      status === 'pending'
        ? await this.#decideAsTold(exchange, id, signal)
        : // Deciding again waits for a call that is still running.
          (approval.result ??
          (await this.tools.decide(id, { approve: true, locals, signal, onProgress })));
    if (!result) return undefined;
    if (ownApproval(result) !== undefined) return this.#request(exchange, result);

    // A job goes on, and hands over its result, only when the call is made again.
    const decided = approval.result ? approval : await this.tools.findApproval(id);
    const isJob = decided?.startedJobId !== undefined || awaitedIds(result).length > 0;
    // A client that has left never saw the outcome, so it is kept for the next try.
    if (isJob || !exchange.context.mcpReq.signal.aborted) this.#awaited.delete(key);
    if (isJob) return undefined;

    const answer = toCallResult(result, exchange);
    if (status === 'pending') return answer;
    const text = `This is the outcome of the earlier call with approval ${id}. Nothing ran again.`;
    return { ...answer, content: [...answer.content, { type: 'text', text }] };
  }

  async #decideAsTold(
    exchange: Exchange,
    id: string,
    signal: AbortSignal | undefined,
  ): Promise<ToolResult | undefined> {
    const approve = this.#verdict(exchange, id);
    if (approve === undefined) return undefined;
    const { locals, onProgress } = exchange.options;
    return this.tools.decide(id, { approve, by: deciderOf(exchange), locals, signal, onProgress });
  }

  /** Whether the user approves. A dismissed prompt decides nothing. */
  #verdict(exchange: Exchange, id: string): boolean | undefined {
    const reply = this.#reply(exchange, id);
    if (reply?.action !== 'accept' && reply?.action !== 'decline') return undefined;
    return reply.action === 'accept' && isRecord(reply.content) && reply.content.approve === true;
  }

  #mayUse({ options: { principal, only } }: Exchange, tool: string): boolean {
    return this.tools.describeTools({ principal, only }).some(({ name }) => name === tool);
  }

  #reply({ context }: Exchange, id: string): Record<string, unknown> | undefined {
    const reply = context.mcpReq.inputResponses?.[id];
    return this.askUser && isRecord(reply) ? reply : undefined;
  }

  #canAsk({ server, context }: Exchange): boolean {
    const envelope: Record<string, unknown> | undefined = context.mcpReq.envelope;
    const declared = envelope?.[this.sdk.CLIENT_CAPABILITIES_META_KEY] as
      | ClientCapabilities
      | undefined;
    const elicitation = (declared ?? server.getClientCapabilities())?.elicitation;
    if (!this.askUser || !elicitation) return false;
    return elicitation.form !== undefined || elicitation.url === undefined;
  }

  #remember(exchange: Exchange, id: string, isPrompted: boolean): void {
    this.#awaited.set(keyOf(exchange), { id, isPrompted });
    if (this.#awaited.size > MOST_REMEMBERED) {
      this.#awaited.delete(this.#awaited.keys().next().value!);
    }
  }
}

function deciderOf({ options }: Exchange): string {
  return options.principal?.id ?? 'MCP client';
}

/** What the client's model reads of a call that waits. */
function waitingText(name: string, result: ToolResult): string {
  const ids = awaitedIds(result);
  const how =
    "The server's operator decides it, in their app or, with a durable store, by `decotool approvals`.";
  const waits = `It waits for a person to decide approval ${ids.join(' and ')}. ${how}`;
  const details =
    ownApproval(result) === undefined
      ? {
          message: `${name} has started, and isn't finished. ${waits}`,
          suggestion: 'Tell the user. Once that is decided, repeat the same call to go on with it.',
          approvalIds: ids,
          jobId: result.success ? undefined : result.error.jobId,
        }
      : {
          message: `${name} has not run. ${waits}`,
          suggestion:
            'Tell the user. Approving runs the call. Afterwards, repeat the same call to get its outcome.',
        };
  return JSON.stringify({ error: { code: 'APPROVAL_REQUIRED', ...details, approvalId: ids[0] } });
}

/** The stored arguments are what would run: repaired, and with their defaults. */
function questionFor({ tool, args, preview, overBudget }: Approval): string {
  const lines = [
    `Run ${tool}?`,
    JSON.stringify(args, null, 2),
    preview !== undefined && `Preview: ${JSON.stringify(preview, null, 2)}`,
    overBudget && 'It is over its budget. Approving waives the limit.',
  ];
  return printable(lines.filter(Boolean).join('\n'));
}

/** The same for the same call in the same session, whatever the order of its keys. */
function keyOf({ options, name, args }: Exchange): string {
  return sessionGroup(options) + digest(canonicalJson([name, args]));
}
