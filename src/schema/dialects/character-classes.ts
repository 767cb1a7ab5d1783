import { isRecord, type JsonSchema } from '../../core/types.js';
import { lenientRegExp } from '../plan/checks.js';
import { mapSubschemas } from './subschemas.js';

const RANGES: Record<string, string> = {
  d: '0-9',
  w: 'A-Za-z0-9_',
  s: String.raw` \t-\r\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff`,
};
/** llama.cpp doesn't read `\-`. */
const HYPHEN = String.raw`\x2d`;
const LAST_SPACE = 0xfeff;

const ESCAPE_OR_CLASS = /\\.|\[(?:\\.|[^\]\\])*\]/gs;
const ATOM = String.raw`\\x\p{AHex}{2}|\\u\p{AHex}{4}|\\[upP]\{[^}]*\}|\\c[A-Za-z]|\\.|.`;
const ATOM_OR_RANGE = new RegExp(`(${ATOM})(?:-(${ATOM}))?`, 'gsu');
const SHORTHAND = /^\\[dws]$/i;

/** Tools share their patterns, and a class such as `[\s\S]` takes milliseconds to spell. */
const spellings = new Map<string, string>();
const MOST_REMEMBERED = 1000;

/** Spells out `\d`, `\w`, `\s` and their opposites in every pattern, since llama.cpp rejects them. */
export function withCharacterClasses(schema: JsonSchema): JsonSchema {
  let result = mapSubschemas(schema, withCharacterClasses);
  const pattern = typeof result.pattern === 'string' ? spellOut(result.pattern) : result.pattern;
  if (pattern !== result.pattern) result = { ...result, pattern };
  if (!isRecord(result.patternProperties)) return result;
  const entries = Object.entries(result.patternProperties).map(([key, value]) => [
    spellOut(key),
    value,
  ]);
  return { ...result, patternProperties: Object.fromEntries(entries) };
}

function spellOut(pattern: string): string {
  if (!pattern.includes('\\')) return pattern;
  const spelled = spellings.get(pattern) ?? pattern.replace(ESCAPE_OR_CLASS, spellOutToken);
  if (spellings.size < MOST_REMEMBERED) spellings.set(pattern, spelled);
  return spelled;
}

function spellOutToken(token: string): string {
  if (token.startsWith('[')) return spellOutClass(token);
  if (!SHORTHAND.test(token)) return token;
  return `[${isOpposite(token) ? '^' : ''}${rangesOf(token)}]`;
}

function spellOutClass(source: string): string {
  const negated = source.startsWith('[^');
  const body = source.slice(negated ? 2 : 1, -1);
  const shorthands = body.match(/\\./gs)?.filter((escape) => SHORTHAND.test(escape)) ?? [];
  if (shorthands.length === 0) return source;

  const opposite = shorthands.find(isOpposite);
  if (opposite) return invertClass(body, negated, opposite);

  const spelled = body.replace(ATOM_OR_RANGE, (whole, from: string, to?: string, at?: number) => {
    if (to === undefined) return at === 0 || at === body.length - 1 ? expand(from) : member(from);
    // Beside a shorthand, a hyphen is itself and makes no range.
    return SHORTHAND.test(from) || SHORTHAND.test(to)
      ? `${member(from)}${HYPHEN}${member(to)}`
      : whole;
  });
  return `[${negated ? '^' : ''}${spelled}]`;
}

/**
 * Brackets can't nest, so `\D` has no spelling inside them. But the characters that such a class
 * leaves out are all digits, few enough to list in a class of the other sign.
 */
function invertClass(body: string, negated: boolean, opposite: string): string {
  const inside = lenientRegExp(`[${body.replace(/^\^/, '\\^')}]`);
  const candidate = new RegExp(opposite.toLowerCase());
  const runs: [first: number, last: number][] = [];
  for (let code = 0; code <= LAST_SPACE; code++) {
    const character = String.fromCharCode(code);
    if (!candidate.test(character) || inside.test(character)) continue;
    const run = runs.at(-1);
    if (run?.[1] === code - 1) run[1] = code;
    else runs.push([code, code]);
  }
  // Only JavaScript reads `[]` and `[^]` as nothing and anything.
  if (runs.length === 0) return negated ? '(?:a^)' : String.raw`(?:[^\n]|[\n])`;
  const listed = runs.map(([first, last]) =>
    first === last ? literal(first) : `${literal(first)}-${literal(last)}`,
  );
  return `[${negated ? '' : '^'}${listed.join('')}]`;
}

function literal(code: number): string {
  if (code >= 0x20 && code < 0x7f) return String.fromCharCode(code);
  return `\\u${code.toString(16).padStart(4, '0')}`;
}

function member(atom: string): string {
  return atom === '-' ? HYPHEN : expand(atom);
}

function expand(atom: string): string {
  return SHORTHAND.test(atom) ? rangesOf(atom) : atom;
}

function rangesOf(shorthand: string): string {
  return RANGES[shorthand.charAt(1).toLowerCase()]!;
}

function isOpposite(shorthand: string): boolean {
  return shorthand !== shorthand.toLowerCase();
}
