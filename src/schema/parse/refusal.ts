import { likelyMeant } from '../../core/nearest.js';
import type { Refused } from '../../core/parameters.js';
import { clip, cut } from '../../core/text.js';
import { listed } from '../plan/expectation.js';
import { type Issue, type Key, type Note, type Undeclared, visitNotes } from './reading.js';

export const MAX_ISSUES = 20;
const MAX_REPAIRS = 20;
/** Counted as JSON in UTF-8, which is how the message reaches the model. */
const MESSAGE_BYTES = 2800;
const MORE = '\nThere may be more errors than these.';
const ROOT = 'arguments';
const LINE_CHARS = 900;
const SHOWN_CHARS = 60;
const PLAIN_KEY = /^[\p{L}_$][\p{L}\p{N}_$-]{0,59}$/u;
// oxlint-disable-next-line no-control-regex -- they need escaping
const NEEDS_ESCAPE = /["\\\u0000-\u001f\ud800-\udfff]/;

/** A refusal with a line for each issue, as many as fit. `more` says that the search was cut short. */
export function refusal(lines: readonly string[], more: boolean): Refused {
  let message = 'Invalid arguments:';
  let shown = 0;
  for (const line of lines) {
    // Two rules may ask for the same thing.
    if (line === lines[shown - 1]) {
      shown++;
      continue;
    }
    let longer = `${message}\n- ${clip(line, LINE_CHARS)}`;
    if (!fits(longer)) {
      if (shown > 0) break;
      longer = `${message}\n- ${clip(line, 400)}`;
    }
    message = longer;
    if (++shown >= MAX_ISSUES) break;
  }
  if (more || shown < lines.length) message += MORE;
  return {
    ok: false,
    code: 'VALIDATION_ERROR',
    message,
    suggestion: 'Correct the arguments and call the tool again.',
  };
}

function fits(message: string): boolean {
  if (message.length * 6 <= MESSAGE_BYTES) return true;
  return Buffer.byteLength(JSON.stringify(message)) <= MESSAGE_BYTES;
}

/** A line for each issue. */
export function issueLines(
  notes: Note[],
  lines: string[] = [],
  path = '',
  key?: Key,
  owner?: object,
): string[] {
  for (const note of notes) {
    if (note.kind === 'at') {
      issueLines(note.notes, lines, withKey(path, note.key), note.key, note.owner ?? owner);
    } else if (note.kind === 'issue' || note.kind === 'undeclared') {
      const inner = note.kind === 'issue' && note.line;
      lines.push(inner ? under(path, inner) : `${shortened(path)}: ${issueText(note, key, owner)}`);
    }
  }
  return lines;
}

/** The lines of a refusal. */
export function linesOf({ message }: Refused): string[] {
  return message.replace(MORE, '').split('\n- ').slice(1);
}

/** A line about a part of the value at `path`. */
function under(path: string, line: string): string {
  if (path === '') return line;
  if (line.startsWith(`${ROOT}:`)) return shortened(path) + line.slice(ROOT.length);
  return `${shortened(path)}${line.startsWith('[') ? '' : '.'}${line}`;
}

export function issueText(note: Issue | Undeclared, key: Key | undefined, owner?: object): string {
  if (note.kind === 'issue') return mismatchText(note, owner);

  const meant = likelyMeant(String(key), note.declared);
  if (meant !== undefined) return `unknown key; did you mean "${meant}"?`;
  const { declared } = note;
  return `unknown key; expected ${declared.length > 0 ? `only ${listed(declared)}` : 'no keys'}`;
}

function mismatchText({ expected, value, message }: Issue, owner: object | undefined): string {
  const own = message?.(value, owner ?? {});
  if (value === undefined) return `required but missing; ${own ?? `expected ${expected}`}`;
  return own ? `${own} (got ${shown(value)})` : `expected ${expected}, got ${shown(value)}`;
}

/** A line for each repair, up to a limit. */
export function repairLines(notes: Note[]): string[] {
  const lines: string[] = [];
  let unlisted = 0;
  visitNotes(notes, (note, path) => {
    if (note.kind !== 'repair') return;
    if (lines.length === MAX_REPAIRS) unlisted++;
    else lines.push(path.length > 0 ? `${pathText(path)}: ${note.text}` : note.text);
  });
  return unlisted > 0 ? [...lines, `and ${unlisted} more`] : lines;
}

/** A path as it would be written in code: `items[2].sku`. */
export function pathText(path: readonly Key[]): string {
  return shortened(path.reduce<string>(withKey, ''));
}

function withKey(path: string, key: Key): string {
  if (typeof key === 'number') return `${path}[${key}]`;
  if (!PLAIN_KEY.test(key)) return `${path}[${JSON.stringify(clip(key, SHOWN_CHARS))}]`;
  return path === '' ? key : `${path}.${key}`;
}

function shortened(text: string): string {
  if (text.length <= 240) return text || ROOT;
  return `${cut(text, 100)}…${text.slice(-120).replace(/^[\udc00-\udfff]/, '')}`;
}

/** What came, briefly. It never walks into the value, which may be huge. */
export function shown(value: unknown): string {
  if (typeof value === 'string') {
    if (value.length <= SHOWN_CHARS) {
      return NEEDS_ESCAPE.test(value) ? JSON.stringify(value) : `"${value}"`;
    }
    return `${JSON.stringify(clip(value, SHOWN_CHARS))} (${value.length} characters)`;
  }
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    return Number.isFinite(value) ? `about ${value.toPrecision(6)}` : 'a number too large to hold';
  }
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (value instanceof Date) return value.toJSON() ?? 'an invalid date';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}
