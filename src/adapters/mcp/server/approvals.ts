import type {
  CallToolResult,
  ClientCapabilities,
  InputRequiredResult,
  ServerContext,
} from '@modelcontextprotocol/server';
import { digest } from '../../../core/crypto.js';
import { canonicalJson } from '../../../core/json.js';
import { awaitedApproval, latestApproval } from '../../../core/result.js';
import { DEFAULT_SESSION, sessionGroup } from '../../../core/scope.js';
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

/**
 * Deciding runs the stored call, long after MCP's request was answered. So this remembers which
 * approval a call waits for, and gives the outcome to the client when it repeats that call.
 */
export class Approvals {
  readonly #awaited = new Map<string, string>();

  constructor(
    private readonly sdk: ServerSdk,
    private readonly tools: ToolManager,
    private readonly askUser: boolean,
  ) {}

  /** The answer for a call that needs approval: a prompt for the user, or how it gets decided. */
  async request(exchange: Exchange, id: string): Promise<Answer> {
    this.#remember(exchange, id);
    if (!this.#canAsk(exchange) || this.#reply(exchange, id)) return this.#pending(exchange, id);

    const approval = await this.tools.findApproval(id);
    if (approval?.status !== 'pending') return this.#pending(exchange, id);
    const question = this.sdk.inputRequired.elicit({
      message: questionFor(approval),
      requestedSchema: {
        type: 'object',
        properties: { approve: { type: 'boolean', title: 'Approve', default: false } },
        required: ['approve'],
      },
    });
    return this.sdk.inputRequired({ inputRequests: { [id]: question } });
  }

  /** The outcome of the approval that this same call asked for earlier, if it is decided. */
  async collect(exchange: Exchange): Promise<Answer | undefined> {
    if (this.#awaited.size === 0) return undefined;
    const key = keyOf(exchange);
    const first = this.#awaited.get(key);
    const approval = first === undefined ? undefined : await latestApproval(this.tools, first);
    if (!approval) return undefined;
    const { name, args, options } = exchange;
    const called = name === 'call_tool' && typeof args.name === 'string' ? args.name : name;
    const isSubAgents =
      approval.tool !== called && approval.session !== (options.session ?? DEFAULT_SESSION);
    if (!this.#mayUse(exchange, isSubAgents ? called : approval.tool)) return undefined;

    const { id, status } = approval;
    const { locals, signal, onProgress } = options;
    const result =
      status === 'pending'
        ? await this.#decideAsTold(exchange, id)
        : // Deciding again waits for a call that is still running.
          (approval.result ??
          (await this.tools.decide(id, { approve: true, locals, signal, onProgress })));
    if (!result) return undefined;
    const next = awaitedApproval(result);
    if (next !== undefined) return this.request(exchange, next);
    // A client that has left never saw the outcome, so it is kept for the next try.
    if (!exchange.context.mcpReq.signal.aborted) this.#awaited.delete(key);

    // That was one of the sub-agent's own calls. Making this call again resumes its run.
    if (isSubAgents) return undefined;

    const answer = toCallResult(result, exchange);
    if (status === 'pending') return answer;
    const text = `This is the outcome of the earlier call with approval ${id}. Nothing ran again.`;
    return { ...answer, content: [...answer.content, { type: 'text', text }] };
  }

  async #decideAsTold(exchange: Exchange, id: string): Promise<ToolResult | undefined> {
    const reply = this.#reply(exchange, id);
    // A dismissed prompt decides nothing.
    if (reply?.action !== 'accept' && reply?.action !== 'decline') return undefined;
    const approve =
      reply.action === 'accept' && isRecord(reply.content) && reply.content.approve === true;
    const { principal, locals, signal, onProgress } = exchange.options;
    const by = principal?.id ?? 'MCP client';
    return this.tools.decide(id, { approve, by, locals, signal, onProgress });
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

  #remember(exchange: Exchange, id: string): void {
    this.#awaited.set(keyOf(exchange), id);
    if (this.#awaited.size > MOST_REMEMBERED) {
      this.#awaited.delete(this.#awaited.keys().next().value!);
    }
  }

  #pending(exchange: Exchange, approvalId: string): CallToolResult {
    const how =
      "The server's operator decides it, in their app or, with a durable store, by `decotool approvals`.";
    const error = {
      code: 'APPROVAL_REQUIRED',
      message: `${exchange.name} has not run. It waits for a person to decide approval ${approvalId}. ${how}`,
      suggestion:
        'Tell the user. Approving runs the call. Afterwards, repeat the same call to get its outcome.',
      approvalId,
    };
    return toFailure(JSON.stringify({ error }), exchange);
  }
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
