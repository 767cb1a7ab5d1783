import type {
  CallToolResult,
  ClientCapabilities,
  InputRequiredResult,
  Server,
  ServerContext,
} from '@modelcontextprotocol/server';
import type { ToolResult } from '../../../core/result.js';
import { type Scope, sessionGroup } from '../../../core/scope.js';
import { printable } from '../../../core/text.js';
import { isRecord } from '../../../core/types.js';
import { fingerprint } from '../../../effects/stored-values.js';
import { internalsOf } from '../../../manager/internals.js';
import type { ToolManager } from '../../../manager/tool-manager.js';
import { MemoryStore } from '../../../store/memory-store.js';
import { toCallResult } from './call-result.js';
import type { ServerSdk } from './sdk.js';

export type Answer = CallToolResult | InputRequiredResult;

/** One `tools/call` request. */
interface Exchange {
  readonly name: string;
  readonly args: Record<string, unknown>;
  readonly scope: Scope;
  readonly server: Server;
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

    // The stored arguments are what would run: repaired, and with their defaults.
    const pending = await this.tools.pendingApprovals(exchange.scope);
    const approval = pending.find((candidate) => candidate.id === id);
    if (!approval) return this.#pending(exchange, id);
    const question = this.sdk.inputRequired.elicit({
      message: printable(`Run ${approval.tool}?\n${JSON.stringify(approval.args, null, 2)}`),
      requestedSchema: {
        type: 'object',
        properties: { approve: { type: 'boolean', title: 'Approve', default: false } },
        required: ['approve'],
      },
    });
    return this.sdk.inputRequired({ inputRequests: { [id]: question } });
  }

  /** The outcome of the approval that this same call asked for earlier, if it is decided. */
  async collect(exchange: Exchange, isAllowed: () => boolean): Promise<Answer | undefined> {
    if (this.#awaited.size === 0) return undefined;
    const key = keyOf(exchange);
    const id = this.#awaited.get(key);
    if (id === undefined || !isAllowed()) return undefined;

    const { signal } = exchange.context.mcpReq;
    const earlier = await internalsOf(this.tools).decisionOf(id, signal);
    const result = earlier ?? (await this.#decideAsTold(exchange, id));
    if (!result) return undefined;
    // A client that has left never saw the outcome, so it is kept for the next try.
    if (!signal.aborted) this.#awaited.delete(key);

    const answer = toCallResult(result, this.sdk, exchange.server);
    if (!earlier) return answer;
    const text = `This is the outcome of the earlier call with approval ${id}. Nothing ran again.`;
    return { ...answer, content: [...answer.content, { type: 'text', text }] };
  }

  async #decideAsTold(exchange: Exchange, id: string): Promise<ToolResult | undefined> {
    const reply = this.#reply(exchange, id);
    // A dismissed prompt decides nothing.
    if (reply?.action !== 'accept' && reply?.action !== 'decline') return undefined;
    const approve =
      reply.action === 'accept' && isRecord(reply.content) && reply.content.approve === true;
    return this.tools.decide(id, { approve, by: exchange.scope.principal?.id ?? 'MCP client' });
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

  #pending({ name }: Exchange, approvalId: string): CallToolResult {
    const how =
      internalsOf(this.tools).store instanceof MemoryStore
        ? 'It is kept in memory, so only the program that serves these tools can decide it.'
        : `The server's operator decides it, in their app or with \`decotool approvals\`.`;
    const error = {
      code: 'APPROVAL_REQUIRED',
      message: `${name} has not run. It waits for a person to decide approval ${approvalId}. ${how}`,
      suggestion:
        'Tell the user. Approving runs the call. Afterwards, repeat the same call to get its outcome.',
      approvalId,
    };
    return {
      content: [{ type: 'text', text: JSON.stringify({ error }) }],
      structuredContent: { error },
      isError: true,
    };
  }
}

/** The same for the same call in the same session, whatever the order of its keys. */
function keyOf({ scope, name, args }: Exchange): string {
  return sessionGroup(scope) + fingerprint(name, args);
}
