import type { CallToolResult, ProtocolError, SdkHttpError } from '@modelcontextprotocol/client';
import { isConfigError, ToolError } from '../../../core/errors.js';
import { tryParseJson } from '../../../core/json.js';
import type { Policy } from '../../../core/policy.js';
import { clip } from '../../../core/text.js';
import { isRecord } from '../../../core/types.js';
import { FAILURE_KEY } from '../protocol.js';
import { codesOf } from './connection.js';
import { readFailure } from './read-result.js';
import type { ClientSdk } from './sdk.js';
import { STREAM_LOST, TOO_LARGE } from './transports.js';

/** Errors that come before a byte of the request is sent. */
const NEVER_SENT: unknown[] = [
  'NOT_CONNECTED',
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'UND_ERR_CONNECT_TIMEOUT',
];

/**
 * The errors for a request that was turned away. JSON-RPC's are for bad JSON, request, method or
 * params, and MCP's for its headers, a capability, the revision, or a sign-in.
 */
const REFUSED = [-32700, -32600, -32601, -32602, -32020, -32021, -32022, -32042];
/** The codes with which a decotool server says that a tool stopped part-way. */
const STOPPED: unknown[] = ['OUTCOME_UNKNOWN', 'TIMEOUT', 'CANCELLED'];
/** Its codes that can follow the tool's effect. */
const BROKE: unknown[] = ['INTERNAL_ERROR', 'STATE_ERROR', 'REMOTE_ERROR', 'INVALID_RESULT'];
const TASKS = 'io.modelcontextprotocol/tasks';
const LONGEST_QUOTE = 1000;

/** Sorts the failures of a remote call by whether its tool may have run. */
export class Failures {
  readonly #repeatable: boolean;

  constructor(
    private readonly sdk: ClientSdk,
    private readonly server: string,
    private readonly policy: Policy,
  ) {
    this.#repeatable = (policy.effect ?? 'write') !== 'write' && !policy.once;
  }

  /** For a result with `isError`. */
  reported(result: CallToolResult): ToolError {
    const text = readFailure(result);
    if (!this.#leavesDoubt(result)) return new ToolError('REMOTE_ERROR', text);
    return this.#unsure(`reported a failure: ${quoted(text)}`);
  }

  /** For what connecting or sending threw. */
  thrown(cause: unknown): ToolError {
    const { sdk, server } = this;
    if (cause instanceof sdk.ProtocolError && cause.data !== STREAM_LOST) {
      if (REFUSED.includes(cause.code) || this.#repeatable) {
        return refusal(cause.message, elicitationsIn(cause), cause);
      }
      return this.#unsure(`reported a failure: ${quoted(cause.message)}`, cause);
    }
    const answer = isConfigError(cause) ? cause.cause : cause;
    if (answer instanceof sdk.InsufficientScopeError) {
      const scope = answer.requiredScope ? `the scope ${quoted(answer.requiredScope)}` : 'a scope';
      return refusal(`${server} refused the call with HTTP 403: it needs ${scope}.`, [], cause);
    }
    if (answer instanceof sdk.SdkHttpError && answer.status < 500) return this.#refused(answer);

    const codes = codesOf(cause);
    if (isConfigError(cause) || codes.some((code) => NEVER_SENT.includes(code))) {
      const message = `${server} can't be reached. The call didn't run.`;
      return new ToolError('SERVICE_UNAVAILABLE', message, { cause });
    }
    const isGarbled = codes.includes(sdk.SdkErrorCode.InvalidResult);
    return this.#unsure(isGarbled ? 'gave a malformed answer' : 'failed during the call', cause);
  }

  /** For a server that asks the user something before it will run the call. */
  needsInput(questions: unknown[]): ToolError {
    return refusal(`${this.server} needs something from the user first.`, questions);
  }

  /** For a task, or a call that was held open, which ended with no result or can't be found. */
  unfinished(what: string, detail?: string): ToolError {
    return this.#unsure(detail ? `${what}: ${quoted(detail)}` : what);
  }

  /** For the calls that were under way when a message ended the connection by its size. */
  tooLarge(cause: unknown): ToolError {
    if (!this.#repeatable) return this.#unsure(TOO_LARGE, cause);
    const suggestion = 'If this call asked for a lot, ask for less.';
    return new ToolError('REMOTE_ERROR', `${this.server} ${TOO_LARGE}.`, { suggestion, cause });
  }

  #refused(cause: SdkHttpError): ToolError {
    const message = `${this.server} refused the call with HTTP ${cause.status}.`;
    if (cause.status === 429) return new ToolError('RATE_LIMITED', message, { cause });
    const body = tryParseJson(String(cause.data?.text));
    return refusal(message, elicitationsIn(isRecord(body) && body.error), cause);
  }

  #unsure(what: string, cause?: unknown): ToolError {
    const message = `${this.server} ${what}.`;
    if (this.#repeatable) return new ToolError('SERVICE_UNAVAILABLE', message, { cause });
    const doubt = `${message} The call may or may not have taken effect.`;
    const suggestion = 'Check whether it took effect before you repeat it.';
    return new ToolError('OUTCOME_UNKNOWN', doubt, { suggestion, cause });
  }

  /**
   * Whether a failed result may hide an effect. MCP's SDKs answer alike for a refusal and for an
   * exception half-way through, so only an error with a code of its own frees a `once` key.
   */
  #leavesDoubt(result: CallToolResult): boolean {
    const { code } = failureIn(result);
    if (this.#repeatable) return code === 'OUTCOME_UNKNOWN';
    if (STOPPED.includes(code)) return true;
    return this.policy.once !== undefined && (typeof code !== 'string' || BROKE.includes(code));
  }
}

/** A failed result's own error, as a decotool server gives it. */
export function failureIn({ structuredContent, _meta }: CallToolResult): Record<string, unknown> {
  const structured = structuredContent ?? _meta?.[FAILURE_KEY];
  return isRecord(structured) && isRecord(structured.error) ? structured.error : {};
}

/** Whether a server turned a call away for want of what `durable` declares. */
export function lacksFormsOrTasks({ data }: ProtocolError): boolean {
  const needed = isRecord(data) && data.requiredCapabilities;
  if (!isRecord(needed)) return false;
  const { elicitation, extensions } = needed;
  if (isRecord(extensions) && TASKS in extensions) return true;
  return isRecord(elicitation) && !elicitation.url;
}

/** A refusal that passes on the pages where the server wants the user to sign in. */
function refusal(message: string, questions: unknown[], cause?: unknown): ToolError {
  const urls = questions.flatMap((question) =>
    isRecord(question) && typeof question.url === 'string' && /^https?:\/\/\S+$/i.test(question.url)
      ? question.url
      : [],
  );
  if (urls.length === 0) return new ToolError('REMOTE_ERROR', message, { cause });
  const suggestion = `The call didn't run. Ask the user to open ${urls.join(' and ')} and then repeat it.`;
  return new ToolError('REMOTE_ERROR', clip(message, LONGEST_QUOTE), { suggestion, cause });
}

function elicitationsIn(error: unknown): unknown[] {
  const list = (error as { data?: { elicitations?: unknown } } | undefined)?.data?.elicitations;
  return Array.isArray(list) ? list : [];
}

function quoted(text: string): string {
  return clip(text, LONGEST_QUOTE).replace(/\.$/, '');
}
