import { clip } from './text.js';

const SHOWN_CHARS = 20_000;
const UNSEEN = /(?![\t\n])[\p{Cc}\p{Cf}\u2028\u2029]/gu;

interface Request {
  readonly rootCall?: { tool: string; args: Record<string, unknown> } | undefined;
}

/** The script that made a request's call, with every invisible character spelled out. */
export function scriptOf({ rootCall }: Request): string | undefined {
  const code = rootCall?.tool === 'run_script' ? rootCall.args['code'] : undefined;
  if (typeof code !== 'string') return undefined;
  return code
    .replaceAll('\r\n', '\n')
    .replace(UNSEEN, (found) => `\\u{${found.codePointAt(0)!.toString(16)}}`);
}

/** The same for plain text. Each line has a margin, so that none can pass for part of the prompt. */
export function scriptLines(request: Request): string[] {
  const script = scriptOf(request);
  if (script === undefined) return [];
  const lines = clip(script, SHOWN_CHARS).split('\n');
  return ['This script makes the call:', ...lines.map((line) => `| ${line}`)];
}
