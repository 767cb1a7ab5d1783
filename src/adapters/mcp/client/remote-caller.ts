import type {
  CallToolRequestOptions,
  CallToolResult,
  Client,
  Tool,
} from '@modelcontextprotocol/client';
import type { ToolContext } from '../../../core/context.js';
import { isConfigError, ToolError } from '../../../core/errors.js';
import type { Policy } from '../../../core/policy.js';
import { isRecord } from '../../../core/types.js';
import { codesOf, type Connection } from './connection.js';
import { LONGEST_TIMER_MS } from './options.js';
import { readFailure, readResult } from './read-result.js';
import { STREAM_LOST, type ClientSdk } from './transports.js';

/** Errors that come before a byte of the request is sent. */
const NEVER_SENT: unknown[] = [
  'NOT_CONNECTED',
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'UND_ERR_CONNECT_TIMEOUT',
];

/** Calls a server's tools, and sorts each failure by whether the tool may have run. */
export class RemoteCaller {
  constructor(
    private readonly sdk: ClientSdk,
    private readonly connection: Connection,
    private readonly server: string,
  ) {}

  async call(tool: Tool, policy: Policy, args: object, context: ToolContext): Promise<unknown> {
    const result = await this.#send(tool, args, context, true).catch((error: unknown) => {
      throw this.#classify(error, policy);
    });
    if (!result.isError) return readResult(result);

    const { structuredContent: structured } = result;
    // The server's codes don't steer our retries, but its doubt must keep a `once` key claimed.
    if (isRecord(structured) && isRecord(structured.error)) {
      if (structured.error.code === 'OUTCOME_UNKNOWN')
        throw this.#unsure(policy, "can't tell what happened");
    }
    throw new ToolError('REMOTE_ERROR', readFailure(result));
  }

  #send(
    tool: Tool,
    args: object,
    context: ToolContext,
    mayResend: boolean,
  ): Promise<CallToolResult> {
    const options: CallToolRequestOptions = {
      toolDefinition: tool,
      // The manager keeps the time, and aborts the signal.
      timeout: LONGEST_TIMER_MS,
      signal: context.signal,
      onprogress: ({ progress, total, message }) => context.progress({ progress, total, message }),
    };
    return this.connection.use(async (client) => {
      try {
        return await client.callTool({ name: tool.name, arguments: { ...args } }, options);
      } catch (error) {
        if (!mayResend || !this.#lostSession(client, error)) throw error;
        this.connection.retire(client);
        return this.#send(tool, args, context, false);
      }
    });
  }

  /** A restarted server refuses its old sessions before it runs anything: with 404, or with 400. */
  #lostSession(client: Client, error: unknown): boolean {
    if (!(error instanceof this.sdk.SdkHttpError)) return false;
    return client.transport?.sessionId !== undefined && [400, 404].includes(error.status);
  }

  #classify(cause: unknown, policy: Policy): ToolError {
    const { sdk, server } = this;
    if (cause instanceof sdk.ProtocolError && cause.data !== STREAM_LOST) {
      return new ToolError('REMOTE_ERROR', cause.message, { cause });
    }
    if (cause instanceof sdk.SdkHttpError && cause.status < 500) {
      const code = cause.status === 429 ? 'RATE_LIMITED' : 'REMOTE_ERROR';
      return new ToolError(code, `${server} refused the call with HTTP ${cause.status}.`, {
        cause,
      });
    }
    const codes = codesOf(cause);
    if (isConfigError(cause) || codes.some((code) => NEVER_SENT.includes(code))) {
      const message = `${server} can't be reached. The call didn't run.`;
      return new ToolError('SERVICE_UNAVAILABLE', message, { cause });
    }
    const isGarbled = codes.includes(sdk.SdkErrorCode.InvalidResult);
    return this.#unsure(
      policy,
      isGarbled ? 'gave a malformed answer' : 'failed during the call',
      cause,
    );
  }

  #unsure({ effect = 'write', once }: Policy, what: string, cause?: unknown): ToolError {
    const message = `${this.server} ${what}.`;
    if (effect !== 'write' && !once)
      return new ToolError('SERVICE_UNAVAILABLE', message, { cause });
    return new ToolError(
      'OUTCOME_UNKNOWN',
      `${message} The call may or may not have taken effect.`,
      {
        suggestion: 'Check whether it took effect before you repeat it.',
        cause,
      },
    );
  }
}
