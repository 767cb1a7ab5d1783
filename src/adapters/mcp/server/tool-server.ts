import type { CallToolRequest, Server, ServerContext, Tool } from '@modelcontextprotocol/server';
import { messageOf } from '../../../core/errors.js';
import type { Scope } from '../../../core/scope.js';
import type { ToolManager } from '../../../manager/tool-manager.js';
import { IDENTITY } from '../identity.js';
import { warn } from '../warn.js';
import { Approvals, type Answer } from './approvals.js';
import { toCallResult } from './call-result.js';
import type { ServeOptions } from './options.js';
import { progressSender } from './progress.js';
import type { ServerSdk } from './sdk.js';

/** Whom one SDK server works for: a stdio connection, or one HTTP request. */
export interface Caller {
  readonly scope: Scope;
  /** Hears of each call as it starts. The function that it gives is called when the call ends. */
  readonly onCall?: ((requestId: string | number) => () => void) | undefined;
}

/** Makes the SDK's short-lived servers, all over one manager. */
export class ToolServers {
  readonly #approvals: Approvals;

  constructor(
    private readonly sdk: ServerSdk,
    private readonly tools: ToolManager,
    private readonly options: ServeOptions,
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
      const onEnd = caller.onCall?.(context.mcpReq.id);
      try {
        return await this.#call(params, caller.scope, server, context);
      } catch (error) {
        if (error instanceof this.sdk.ProtocolError || context.mcpReq.signal.aborted) throw error;
        // The SDK would send its text, and a store's error may name a host or a path.
        warn(`MCP: a call failed outside its tool: ${messageOf(error)}`);
        throw new this.sdk.ProtocolError(this.sdk.INTERNAL_ERROR, 'The server failed.');
      } finally {
        onEnd?.();
      }
    });
    return server;
  }

  #list({ principal }: Scope): Tool[] {
    return this.tools.listTools({ format: 'mcp', principal, only: this.options.only }) as Tool[];
  }

  async #call(
    { name, arguments: args = {} }: CallToolRequest['params'],
    scope: Scope,
    server: Server,
    context: ServerContext,
  ): Promise<Answer> {
    const exchange = { name, args, scope, server, context };
    const isListed = (): boolean => this.#list(scope).some((tool) => tool.name === name);

    const decided = await this.#approvals.collect(exchange, isListed);
    if (decided) return decided;

    const result = await this.tools.call(name, args, {
      ...scope,
      only: this.options.only,
      signal: context.mcpReq.signal,
      onProgress: progressSender(context),
    });
    if (!result.success) {
      const { code, message, suggestion, approvalId } = result.error;
      if (approvalId !== undefined) return this.#approvals.request(exchange, approvalId);
      // A tool may throw this code too, and that is its result.
      if (code === 'UNKNOWN_TOOL' && !isListed()) {
        const text = suggestion ? `${message} ${suggestion}` : message;
        throw new this.sdk.ProtocolError(this.sdk.INVALID_PARAMS, text);
      }
    }
    return toCallResult(result, this.sdk, server);
  }
}
