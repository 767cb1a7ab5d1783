import type {
  CallToolRequest,
  McpServer,
  Server,
  ServerContext,
  Tool,
} from '@modelcontextprotocol/server';
import { messageOf } from '../../../core/errors.js';
import { repairName } from '../../../core/repair-name.js';
import type { CallOptions, Scope, ToolInfo, ToolManager } from '../../../index.js';
import { IDENTITY } from '../identity.js';
import { warn } from '../../../core/warn.js';
import { readUser, toAnswer, type Answer } from './approvals.js';
import { checkingHeaders, hiddenMismatch } from './header-check.js';
import type { McpServeOptions } from './options.js';
import { progressSender } from './progress.js';
import type { ServerSdk } from './sdk.js';

export type CallerScope = Pick<CallOptions, 'session' | 'principal' | 'locals'>;

/** Whom one SDK server works for: a stdio connection, or one HTTP request. */
export interface Caller {
  readonly scope: CallerScope;
  /** Throws to turn a call away. */
  readonly checkCall?: ((params: CallToolRequest['params']) => void) | undefined;
  /** Runs around each call, and chooses the signal that cancels it. Default: the request's own. */
  readonly onCall?:
    | ((
        request: { id: string | number; signal: AbortSignal; isRead: () => boolean },
        run: (signal: AbortSignal) => Promise<Answer>,
      ) => Promise<Answer>)
    | undefined;
}

/** Makes the SDK's short-lived servers, all over one manager. */
export class ToolServers {
  constructor(
    private readonly sdk: ServerSdk,
    private readonly tools: ToolManager,
    private readonly options: McpServeOptions,
  ) {
    // A bad option fails here, rather than in a client's first request.
    this.#list(options);
  }

  /** For one HTTP request on revision 2026-07-28, whose headers may mirror parameters. */
  createForRequest(scope: CallerScope, headers: Headers, onMismatch: () => void): McpServer {
    let all: Tool[] | undefined;
    const named = (wanted: string): Tool | undefined =>
      (all ??= this.#list(scope)).find((tool) => tool.name === wanted);
    const listed = (name: string): Tool | undefined => named(name) ?? named(repairName(name));
    const checkCall: Caller['checkCall'] = ({ name, arguments: args }) => {
      const tool = listed(name);
      const mismatch = tool && hiddenMismatch(this.sdk, tool, args, headers);
      if (!mismatch) return;
      onMismatch();
      throw mismatch;
    };
    return checkingHeaders(this.#build({ scope, checkCall }), listed);
  }

  create(caller: Caller): Server {
    return this.#build(caller).server;
  }

  #build(caller: Caller): McpServer {
    const { name = IDENTITY.name, instructions } = this.options;
    const outer = new this.sdk.McpServer({ ...IDENTITY, name }, { instructions });
    // The handlers go on the low-level server, since the high-level one would validate before our pipeline repairs.
    const { server } = outer;
    server.registerCapabilities({ tools: { listChanged: true } });
    server.setRequestHandler('tools/list', () => ({ tools: this.#list(caller.scope) }));
    server.setRequestHandler('tools/call', async ({ params }, context) => {
      caller.checkCall?.(params);
      const { id, signal } = context.mcpReq;
      const isRead = (): boolean => this.#find(params.name, caller.scope)?.policy.effect === 'read';
      const run = (chosen: AbortSignal): Promise<Answer> =>
        this.#call(params, { ...caller.scope, signal: chosen }, server, context);
      try {
        return await (caller.onCall?.({ id, signal, isRead }, run) ?? run(signal));
      } catch (error) {
        if (error instanceof this.sdk.ProtocolError || signal.aborted) throw error;
        // The SDK would send its text, and a store's error may name a host or a path.
        warn(`MCP: a call failed outside its tool: ${messageOf(error)}`);
        throw new this.sdk.ProtocolError(this.sdk.INTERNAL_ERROR, 'The server failed.');
      }
    });
    return outer;
  }

  #list({ principal }: Scope): Tool[] {
    return this.tools.listTools({ format: 'mcp', principal, only: this.options.only }) as Tool[];
  }

  #find(name: string, { principal }: Scope): ToolInfo | undefined {
    const usable = this.tools.describeTools({ principal, only: this.options.only });
    return usable.find((tool) => tool.name === name);
  }

  async #call(
    { name, arguments: args = {} }: CallToolRequest['params'],
    scope: CallOptions,
    server: Server,
    context: ServerContext,
  ): Promise<Answer> {
    const options = { ...scope, only: this.options.only, onProgress: progressSender(context) };
    const tool = this.#find(name, scope);
    const [listed] = tool?.returns
      ? this.tools.findTools([name], { format: 'mcp', principal: scope.principal })
      : [];
    const recipient = { sdk: this.sdk, server, outputSchema: listed?.outputSchema };
    const relayed = await this.tools.relayCall(name, args, {
      ...options,
      ...(this.options.askUser === true && readUser(recipient, context)),
      by: scope.principal?.id ?? 'MCP client',
    });
    const { result } = relayed;
    // A tool may throw this code too, and that is its result.
    const isListed = (): boolean => this.#list(scope).some((entry) => entry.name === name);
    if (!result.success && result.error.code === 'UNKNOWN_TOOL' && !tool && !isListed()) {
      const { message, suggestion } = result.error;
      const text = suggestion ? `${message} ${suggestion}` : message;
      throw new this.sdk.ProtocolError(this.sdk.INVALID_PARAMS, text);
    }
    return toAnswer(name, relayed, recipient);
  }
}
