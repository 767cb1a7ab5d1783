// Questions about JavaScript text that are asked where the compiler isn't loaded. Going by tokens,
// an answer is never misled by a comment or a string.
import jsTokens, { type Token as AnyToken } from 'js-tokens';

export interface Token {
  type: AnyToken['type'];
  value: string;
  /** Its offset in the text. */
  start: number;
  /** How many brackets are open around it. A bracket is outside its own pair. */
  depth: number;
}

const SPACE = new Set(['WhiteSpace', 'LineTerminatorSequence']);
const OPENING = new Set(['(', '[', '{']);
const CLOSING = new Set([')', ']', '}']);

/** A text's tokens, apart from white space. */
export function tokenise(text: string): { code: Token[]; comments: Token[] } {
  const code: Token[] = [];
  const comments: Token[] = [];
  let [start, depth] = [0, 0];
  for (const { type, value } of jsTokens(text)) {
    if (CLOSING.has(value)) depth--;
    if (type.endsWith('Comment')) comments.push({ type, value, start, depth });
    else if (!SPACE.has(type)) code.push({ type, value, start, depth });
    if (OPENING.has(value)) depth++;
    start += value.length;
  }
  return { code, comments };
}

/** Whether the tokens from `at` on are these. */
export function spells(tokens: readonly Token[], at: number, ...values: string[]): boolean {
  return values.every((value, index) => tokens[at + index]?.value === value);
}

/** Whether a script has an `import` or `export` statement. */
export function hasModuleStatements(text: string): boolean {
  return tokenise(text).code.some(
    ({ value, depth }, at, code) =>
      depth === 0 &&
      (value === 'export' || (value === 'import' && !spells(code, at + 1, '('))) &&
      !spells(code, at - 1, '.'),
  );
}
