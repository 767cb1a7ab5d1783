// JSON in which a number stays as it was written: 9007199254740993 and 1e999 would not survive
// being a JavaScript number.

interface ExactJson {
  parse(
    text: string,
    revive: (key: string, value: unknown, at: { source: string }) => unknown,
  ): unknown;
  rawJSON(text: string): object;
  isRawJSON(value: unknown): boolean;
}

const exact = JSON as unknown as ExactJson;
const TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g;
const DEEPEST_INDENT = 40;

/** The value of JSON text, which `JSON.stringify` writes with the same numbers; or `undefined`. */
export function parseExactly(text: string): unknown {
  try {
    return exact.parse(text, (_key, value, { source }) =>
      typeof value === 'number' ? exact.rawJSON(source) : value,
    );
  } catch {
    return undefined;
  }
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return (
    typeof value === 'object' && value !== null && !Array.isArray(value) && !exact.isRawJSON(value)
  );
}

/** Whether two values are the same JSON, whatever the order of their keys. */
export function sameJson(a: unknown, b: unknown): boolean {
  const sorted = (_key: string, value: unknown): unknown =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([x], [y]) => (x < y ? -1 : 1)))
      : value;
  return JSON.stringify(a, sorted) === JSON.stringify(b, sorted);
}

/** Lays JSON out on lines. Only the space between its tokens changes. */
export function indented(json: string): string {
  let depth = 0;
  const line = (): string => `\n${'  '.repeat(Math.min(depth, DEEPEST_INDENT))}`;
  return json.replace(TOKEN, (token) => {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (token === '{' || token === '[' || token === ',') return token + line();
    if (token === '}' || token === ']') return line() + token;
    return token === ':' ? ': ' : token.trim();
  });
}
