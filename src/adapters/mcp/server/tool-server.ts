import type {
  CallToolRequest,
  McpServer,
  Server,
  ServerContext,
  Tool,
} from '@modelcontextprotocol/server';
import { messageOf } from '../../../core/errors.js';
import { repairName } from '../../../core/repair-name.js';
import type { CallOptions, Question, Scope, ToolInfo, ToolManager } from '../../../index.js';
import { IDENTITY } from '../identity.js';
import { warn } from '../../../core/warn.js';
import type { Recipient } from './call-result.js';
import { formFor } from './forms.js';
import { checkingHeaders, hiddenMismatch } from './header-check.js';
import type { McpServeOptions } from './options.js';
import { progressSender } from './progress.js';
import { canPrompt, promptsFor, readResponses } from './prompts.js';
import type { ServerSdk } from './sdk.js';
import { JobTasks } from './tasks.js';
import { toAnswer, type Answer } from './waits.js';

export type CallerScope = Pick<CallOptions, 'session' | 'principal' | 'locals'>;

/** Whom one SDK server works for: a stdio connection, or one HTTP request. */
export interface Caller {
  readonly scope: CallerScope;
  /** Throws to turn a call away. */
  readonly checkCall?: ((params: CallToolRequest['params']) => void) | undefined;
  /** Puts questions to the user where the SDK can't. It resolves when each is closed or dismissed. */
  readonly ask?: ((questions: Question[], context: ServerContext) => Promise<void>) | undefined;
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
    const { only, askUser } = this.options;
    const tasks = new JobTasks(
      this.sdk,
      (id, options) =>
        this.#hidingErrors(() =>
          this.tools.relayJob(id, {
            ...caller.scope,
            ...options,
            only,
            askUser: askUser === true,
            by: deciderIn(caller.scope),
          }),
        ),
      (tool) => this.#recipient(tool, caller.scope, server),
    );
    const outer: McpServer = new this.sdk.McpServer(
      { ...IDENTITY, name },
      { instructions, extensions: [tasks.extension] },
    );
    // The handlers go on the low-level server, since the high-level one would validate before our pipeline repairs.
    const server: Server = outer.server;
    server.registerCapabilities({ tools: { listChanged: true } });
    server.setRequestHandler('tools/list', () => ({ tools: this.#list(caller.scope) }));
    server.setRequestHandler('tools/call', async ({ params }, context) => {
      caller.checkCall?.(params);
      const { id, signal } = context.mcpReq;
      const isRead = (): boolean => this.#find(params.name, caller.scope)?.policy.effect === 'read';
      const run = (chosen: AbortSignal): Promise<Answer> =>
        this.#call(params, caller, chosen, { server, context, tasks });
      return this.#hidingErrors(
        () => caller.onCall?.({ id, signal, isRead }, run) ?? run(signal),
        signal,
      );
    });
    return outer;
  }

  /** The SDK would send an error's text, and a store's may name a host or a path. */
  async #hidingErrors<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof this.sdk.ProtocolError || signal?.aborted) throw error;
      warn(`MCP: a call failed outside its tool: ${messageOf(error)}`);
      throw new this.sdk.ProtocolError(this.sdk.INTERNAL_ERROR, 'The server failed.');
    }
  }

  #recipient(
    name: string,
    scope: Scope,
    server: Server,
    tool = this.#find(name, scope),
  ): Recipient {
    const [listed] = tool?.returns
      ? this.tools.findTools([name], { format: 'mcp', principal: scope.principal })
      : [];
    return { sdk: this.sdk, server, outputSchema: listed?.outputSchema };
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
    { scope, ask }: Caller,
    signal: AbortSignal,
    { server, context, tasks }: { server: Server; context: ServerContext; tasks: JobTasks },
  ): Promise<Answer> {
    const tool = this.#find(name, scope);
    const recipient = this.#recipient(name, scope, server, tool);
    const prompts = canPrompt(this.sdk, context, server);
    const { answers, replies } = readResponses(context.mcpReq.inputResponses);
    const options = {
      ...scope,
      signal,
      only: this.options.only,
      onProgress: progressSender(context),
      ...(this.options.askUser === true && { askUser: prompts, answers }),
      by: deciderIn(scope),
    };
    let relayed = await this.tools.relayCall(name, args, { ...options, replies });
    while (ask && relayed.questions.some(formFor)) {
      const asked = relayed.questions.filter(formFor);
      await ask(asked, context);
      // The replies have been taken. These lead to the job that asked, and close nothing.
      const over = Object.fromEntries(asked.map(({ id }) => [id, 'dismiss' as const]));
      relayed = await this.tools.relayCall(name, args, { ...options, replies: over });
    }
    const { result } = relayed;
    // A tool may throw this code too, and that is its result.
    const isListed = (): boolean => this.#list(scope).some((entry) => entry.name === name);
    if (!result.success && result.error.code === 'UNKNOWN_TOOL' && !tool && !isListed()) {
      const { message, suggestion } = result.error;
      const text = suggestion ? `${message} ${suggestion}` : message;
      throw new this.sdk.ProtocolError(this.sdk.INVALID_PARAMS, text);
    }
    const inputRequests = prompts ? promptsFor(relayed) : {};
    if (Object.keys(inputRequests).length > 0) return this.sdk.inputRequired({ inputRequests });
    return (await tasks.offer(result, context)) ?? toAnswer(name, relayed, recipient);
  }
}

function deciderIn({ principal }: Scope): string {
  return principal?.id ?? 'MCP client';
}
