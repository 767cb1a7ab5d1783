import type { CallToolRequest, Server, ServerContext, Tool } from '@modelcontextprotocol/server';
import { messageOf } from '../../../core/errors.js';
import type { CallOptions, Scope, ToolInfo, ToolManager } from '../../../index.js';
import { IDENTITY } from '../identity.js';
import { warn } from '../../../core/warn.js';
import { Approvals, type Answer } from './approvals.js';
import { toCallResult } from './call-result.js';
import type { McpServeOptions } from './options.js';
import { progressSender } from './progress.js';
import type { ServerSdk } from './sdk.js';

export type CallerScope = Pick<CallOptions, 'session' | 'principal' | 'locals'>;

/** Whom one SDK server works for: a stdio connection, or one HTTP request. */
export interface Caller {
  readonly scope: CallerScope;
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
  readonly #approvals: Approvals;

  constructor(
    private readonly sdk: ServerSdk,
    private readonly tools: ToolManager,
    private readonly options: McpServeOptions,
  ) {
    this.#approvals = new Approvals(sdk, tools, options.askUser === true);
    // A bad option fails here, rather than in a client's first request.
    this.#list(options);
  }

  create(caller: Caller): Server {
    const { name = IDENTITY.name, instructions } = this.options;
    // The low-level server, since the high-level one would validate before our pipeline repairs.
    const server = new this.sdk.Server(
      { ...IDENTITY, name },
      { capabilities: { tools: { listChanged: true } }, instructions },
    );
    server.setRequestHandler('tools/list', () => ({ tools: this.#list(caller.scope) }));
    server.setRequestHandler('tools/call', async ({ params }, context) => {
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
    return server;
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
    const { sdk } = this;
    const exchange = {
      name,
      args,
      options,
      context,
      sdk,
      server,
      outputSchema: listed?.outputSchema,
    };
    return this.#approvals.call(exchange, (result) => {
      // A tool may throw this code too, and that is its result.
      const isListed = (): boolean => this.#list(scope).some((entry) => entry.name === name);
      if (!result.success && result.error.code === 'UNKNOWN_TOOL' && !tool && !isListed()) {
        const { message, suggestion } = result.error;
        const text = suggestion ? `${message} ${suggestion}` : message;
        throw new this.sdk.ProtocolError(this.sdk.INVALID_PARAMS, text);
      }
      return toCallResult(result, exchange);
    });
  }
}
