import type {
  CallToolRequestOptions,
  CallToolResult,
  Client,
  Tool,
} from '@modelcontextprotocol/client';
import { isToolError } from '../../../core/errors.js';
import { LONGEST_TIMER_MS } from '../../../core/limits.js';
import type { Policy } from '../../../core/policy.js';
import { clip } from '../../../core/text.js';
import { warn } from '../../../core/warn.js';
import type { CallContext } from '../../../index.js';
import type { Connection, Link } from './connection.js';
import { failureIn, Failures, lacksFormsOrTasks } from './failures.js';
import { callHeaders } from './headers.js';
import { describeServer, type McpClientOptions } from './options.js';
import { readResult } from './read-result.js';
import type { ClientSdk } from './sdk.js';

/** Calls a server's tools. */
export class RemoteCaller {
  #hasAdvised = false;

  constructor(
    readonly sdk: ClientSdk,
    private readonly connection: Connection,
    private readonly options: McpClientOptions,
    readonly name: string,
  ) {}

  failuresUnder(policy: Policy): Failures {
    return new Failures(this.sdk, `The MCP server ${this.name}`, policy);
  }

  async call(tool: Tool, policy: Policy, args: object, context: CallContext): Promise<unknown> {
    const failures = this.failuresUnder(policy);
    const result = await this.send(context, failures, ({ client }) =>
      this.#request(client, tool, args, context, failures).catch((error: unknown) => {
        if (error instanceof this.sdk.ProtocolError && lacksFormsOrTasks(error)) this.#advise(tool);
        throw error;
      }),
    );
    if (!result.isError) return readResult(result);
    if (failureIn(result).questionIds) this.#advise(tool);
    throw failures.reported(result);
  }

  /** The model reads the failure, but only the operator can mend it. */
  #advise({ name }: Tool): void {
    if (this.#hasAdvised) return;
    this.#hasAdvised = true;
    warn(
      `${describeServer(this.options)}, tool ${clip(name, 128)}: it asks the user or starts a task, which needs the option \`durable: true\`.`,
    );
  }

  /** Makes a request with the call's headers. Every failure is a `ToolError`. */
  async send<T>(
    context: CallContext,
    failures: Failures,
    request: (link: Link) => Promise<T>,
  ): Promise<T> {
    const headers = await callHeaders(this.options, context);
    const send = (mayResend: boolean): Promise<T> =>
      this.connection.use(headers, async (link) => {
        try {
          return await request(link);
        } catch (error) {
          if (link.wire.overflowed) throw failures.tooLarge(error);
          if (!mayResend || !this.#lostSession(link.client, error)) throw error;
          this.connection.retire(link);
          return send(false);
        }
      });
    return send(true).catch((error: unknown) => {
      throw isToolError(error) ? error : failures.thrown(error);
    });
  }

  async #request(
    client: Client,
    tool: Tool,
    args: object,
    context: CallContext,
    failures: Failures,
  ): Promise<CallToolResult> {
    const params = { name: tool.name, arguments: { ...args } };
    const options = callOptions(tool, context, context.signal);
    const first = await client.callTool(params, { ...options, allowInputRequired: true });
    if (!this.sdk.isInputRequiredResult(first)) return first;
    const questions = Object.values(first.inputRequests ?? {}).map((request) => request?.params);
    if (questions.length > 0) throw failures.needsInput(questions);
    // It only wants to be asked again, which the SDK goes on doing.
    const again = { ...params, requestState: first.requestState };
    return client.callTool(again, options);
  }

  /** A restarted server refuses its old sessions before it runs anything: with 404, or with 400. */
  #lostSession(client: Client, error: unknown): boolean {
    if (!(error instanceof this.sdk.SdkHttpError)) return false;
    return client.transport?.sessionId !== undefined && [400, 404].includes(error.status);
  }
}

export function callOptions(
  tool: Tool,
  context: CallContext,
  signal: AbortSignal,
): CallToolRequestOptions {
  return {
    toolDefinition: tool,
    // The manager keeps the time, and aborts the signal.
    timeout: LONGEST_TIMER_MS,
    signal,
    onprogress: ({ progress, total, message }) => context.progress({ progress, total, message }),
  };
}
