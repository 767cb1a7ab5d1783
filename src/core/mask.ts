// The `mask` policy. A name is a path such as `card.number`, which passes through lists.
import { tryParseJson } from './json.js';
import { clip } from './text.js';
import { isRecord, type Json, type JsonSchema } from './types.js';

/** What stands in a masked value's place. */
export const MASK = '[masked]';

/** A shorter value is looked for only as a whole word. */
const SHORTEST_ANYWHERE = 4;
/** How much of a long value the parser's messages quote. */
const QUOTED_CHARS = 60;
const PLACEHOLDER = '\uffff';

export type Mask = readonly string[] | undefined;

/** Arguments with their mask applied. */
export interface Masked {
  readonly args: Json;
  /** The text of each value that was taken out. */
  readonly secrets: readonly string[];
}

export function applyMask(args: Json, mask: Mask): Masked {
  const secrets: string[] = [];
  return { args: mask ? hide(args, mask, undefined, secrets) : args, secrets };
}

/** The same for arguments that haven't been validated. Whatever might be a masked one, misspelt or renamed, is masked too. */
export function maskInput(input: Json, mask: readonly string[], schema: JsonSchema): Masked {
  const secrets: string[] = [];
  return { args: hide(input, mask, schema, secrets), secrets };
}

function hide(
  value: Json,
  paths: readonly string[],
  schema: JsonSchema | undefined,
  secrets: string[],
): Json {
  if (paths.length === 0 || value === null) return value;
  if (Array.isArray(value) && !paths.includes(''))
    return value.map((item) => hide(item, paths, schema && partOf(schema.items), secrets));
  const fields = isRecord(schema?.properties) ? schema.properties : undefined;
  const isRenamed = (path: string): boolean =>
    Object.keys(fields!).every((name) => pathsUnder(name, [path]).length === 0);
  if (paths.includes('') || !isRecord(value) || (fields && paths.some(isRenamed))) {
    collect(value, secrets);
    return MASK;
  }
  const entries = Object.entries(value).map(([name, field]) => {
    const inner = fields && !Object.hasOwn(fields, name) ? [''] : pathsUnder(name, paths);
    return [name, hide(field as Json, inner, fields && partOf(fields[name]), secrets)];
  });
  return Object.fromEntries(entries) as Json;
}

const partOf = (schema: unknown): JsonSchema | undefined => (isRecord(schema) ? schema : undefined);

/** What the paths say of one field. An empty path is the field itself. */
export function pathsUnder(name: string, paths: readonly string[]): string[] {
  return paths.flatMap((path) =>
    path === name || path.startsWith(`${name}.`) ? path.slice(name.length + 1) : [],
  );
}

function collect(value: unknown, secrets: string[]): void {
  // Not recursive, since a value that was refused may be nested too deeply.
  for (const left = [value]; left.length > 0;) {
    const next = left.pop();
    if (typeof next === 'object') for (const part of Object.values(next ?? {})) left.push(part);
    else if (typeof next === 'number') secrets.push(String(next));
    else if (typeof next === 'string' && next !== '' && next !== MASK) {
      secrets.push(next);
      if (/^\s*[{[]/.test(next)) left.push(tryParseJson(next));
    }
  }
}

/** Masks each of the values wherever a text quotes it. */
export function redact(text: string, secrets: readonly string[]): string {
  if (secrets.length === 0) return text;
  const forms = secrets
    .flatMap((secret) => [secret, clip(secret, QUOTED_CHARS)])
    .flatMap((form) => [form, JSON.stringify(form).slice(1, -1)]);
  let rest = text;
  for (const form of [...new Set(forms)].sort((a, b) => b.length - a.length))
    rest = rest.replaceAll(form.length < SHORTEST_ANYWHERE ? asWord(form) : form, PLACEHOLDER);
  return rest.replaceAll(PLACEHOLDER, MASK);
}

function asWord(text: string): RegExp {
  const escaped = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return new RegExp(`(?<![\\p{L}\\p{N}])${escaped}(?![\\p{L}\\p{N}])`, 'gu');
}

/** The same for every string and number in some data. */
export function redactAll(value: Json, secrets: readonly string[]): Json {
  if (secrets.length === 0) return value;
  if (typeof value === 'string') return redact(value, secrets);
  if (typeof value === 'number') return secrets.includes(String(value)) ? MASK : value;
  if (Array.isArray(value)) return value.map((item) => redactAll(item, secrets));
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([name, field]) => [
    name,
    redactAll(field as Json, secrets),
  ]);
  return Object.fromEntries(entries) as Json;
}

/** Whether two values are equal, apart from what is masked in either. */
export function agree(one: unknown, other: unknown): boolean {
  if (typeof one === 'string' && one.includes(MASK)) return other !== undefined;
  if (typeof other === 'string' && other.includes(MASK)) return one !== undefined;
  if (typeof one !== 'object' || typeof other !== 'object' || !one || !other) return one === other;
  const names = Object.keys(one);
  return (
    Array.isArray(one) === Array.isArray(other) &&
    names.length === Object.keys(other).length &&
    names.every((name) => agree(Reflect.get(one, name), Reflect.get(other, name)))
  );
}

/** A call's record, as it is shown, and as it is kept once the call has ended. */
export function concealed<Kept extends { args: Json; mask?: Mask; preview?: Json | undefined }>(
  record: Kept,
): Kept {
  if (!record.mask) return record;
  const { args, secrets } = applyMask(record.args, record.mask);
  return {
    ...record,
    args,
    ...('input' in record && { input: args }),
    ...(record.preview !== undefined && { preview: redactAll(record.preview, secrets) }),
  };
}
