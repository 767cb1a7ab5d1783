import type {
  CallToolRequestOptions,
  CallToolResult,
  Client,
  Tool,
} from '@modelcontextprotocol/client';
import type { ToolContext } from '../../../core/context.js';
import { isConfigError, ToolError } from '../../../core/errors.js';
import { LONGEST_TIMER_MS } from '../../../core/limits.js';
import type { Policy } from '../../../core/policy.js';
import { clip } from '../../../core/text.js';
import { isRecord } from '../../../core/types.js';
import { codesOf, type Connection } from './connection.js';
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

/** JSON-RPC's errors for a request that was turned away: bad JSON, request, method or params. */
const REFUSED = [-32700, -32600, -32601, -32602];
/** The codes with which a decotool server says that a tool stopped part-way. */
const STOPPED: unknown[] = ['OUTCOME_UNKNOWN', 'TIMEOUT', 'CANCELLED'];
/** Its codes that can follow the tool's effect. */
const BROKE: unknown[] = ['INTERNAL_ERROR', 'STATE_ERROR', 'REMOTE_ERROR'];
const LONGEST_QUOTE = 1000;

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

    const text = readFailure(result);
    if (!leavesDoubt(result, policy)) throw new ToolError('REMOTE_ERROR', text);
    throw this.#unsure(policy, `reported a failure: ${quoted(text)}`);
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
      if (REFUSED.includes(cause.code) || isRepeatable(policy)) {
        return new ToolError('REMOTE_ERROR', cause.message, { cause });
      }
      return this.#unsure(policy, `reported a failure: ${quoted(cause.message)}`, cause);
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

  #unsure(policy: Policy, what: string, cause?: unknown): ToolError {
    const message = `${this.server} ${what}.`;
    if (isRepeatable(policy)) return new ToolError('SERVICE_UNAVAILABLE', message, { cause });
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

function isRepeatable({ effect = 'write', once }: Policy): boolean {
  return effect !== 'write' && !once;
}

/**
 * Whether a failed result may hide an effect. MCP's SDKs answer alike for a refusal and for an
 * exception half-way through, so only an error with a code of its own frees a `once` key.
 */
function leavesDoubt({ structuredContent: structured }: CallToolResult, policy: Policy): boolean {
  const code = isRecord(structured) && isRecord(structured.error) && structured.error.code;
  if (isRepeatable(policy)) return code === 'OUTCOME_UNKNOWN';
  if (STOPPED.includes(code)) return true;
  return policy.once !== undefined && (typeof code !== 'string' || BROKE.includes(code));
}

function quoted(text: string): string {
  return clip(text, LONGEST_QUOTE).replace(/\.$/, '');
}
