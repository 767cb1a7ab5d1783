import { isConfigError } from '../core/errors.js';
import { isToolOutput } from '../core/tool-output.js';
import type { Principal, ToolInfo, ToolResult } from '../index.js';
import { errorText } from './error-text.js';
import type { OutcomeView } from './page/protocol.js';

export type Outcome = Omit<OutcomeView, 'durationMs'>;

const CUT_NOTICE = /\n\[truncated: [^\n]*\](?:\n\[[^\n]*\])?$/;
const ISSUE = /^- ((?:[^[:\n]|\[\d+\]|\["(?:[^"\\\n]|\\.)*"\])+): (.*)$/gm;
const MEDIA_TYPE = /^(?:image|audio)\/[\w.+-]+/;

export function outcomeOf(
  result: ToolResult,
  tool: ToolInfo | undefined,
  principal: Principal | undefined,
): Outcome {
  const { success, content, repairs = [] } = result;
  if (result.success) {
    return {
      code: 'OK',
      success,
      content,
      repairs,
      isCut: CUT_NOTICE.test(content),
      media: mediaOf(result.data),
    };
  }
  const { code, message, suggestion, cause, jobId } = result.error;
  const lines = code === 'VALIDATION_ERROR' ? [...message.matchAll(ISSUE)] : [];
  const roles = tool?.policy.roles;
  const lacksRole =
    code === 'FORBIDDEN' && !roles?.some((role) => principal?.roles?.includes(role));
  return {
    code,
    success,
    content,
    repairs,
    message: lines.length > 0 ? message.replace(ISSUE, '').replace(/\n+/g, '\n').trim() : message,
    suggestion,
    jobId,
    issues: lines.map(([, path, text]) => ({ path: path!, text: text! })),
    missingRoles: lacksRole ? roles : undefined,
    cause: cause === undefined ? undefined : errorText(cause),
  };
}

/** A `ConfigError` is the caller's mistake, found before anything ran. Any other may come later. */
export function outcomeOfThrow(error: unknown, signal: AbortSignal): Outcome {
  const code = signal.aborted ? 'CANCELLED' : isConfigError(error) ? 'NOT_CALLED' : 'ERROR';
  const message = signal.aborted ? 'It was cancelled.' : errorText(error);
  return { code, success: false, content: '', repairs: [], message };
}

function mediaOf(data: unknown): string[] {
  if (!isToolOutput(data)) return [];
  return data.parts.flatMap((part) => {
    if (!('data' in part)) return [];
    const [type] = MEDIA_TYPE.exec(part.mimeType ?? '') ?? [];
    return type ? `data:${type};base64,${String(part.data)}` : [];
  });
}
