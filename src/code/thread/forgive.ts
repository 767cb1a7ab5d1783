// Turns what a model wrote into the body of a function, and keeps each line where it was.
import jsTokens from 'js-tokens';
import { transform } from 'sucrase';

interface Token {
  readonly type: string;
  readonly value: string;
  readonly at: number;
  /** The value of the token before it. */
  readonly before: string;
  readonly startsLine: boolean;
  readonly isInBrackets: boolean;
}

type Edit = [at: number, length: number, text: string];

/** QuickJS notes the line of each name that it reads. */
const MARK = 'void __throwing;';
const NAMELESS = /^(\s*(?:export default )?(?:async )?function) ?\(/;
const DECLARES = /^(const|let|var|function|class)$/;
const ACTS = /^(if|for|while|switch|try|console)$/;

/** The engine is the parser: `compile` makes a function of a body, or throws. */
export function forgive<Compiled>(given: string, compile: (body: string) => Compiled): Compiled {
  const attempt = (body: string): Compiled | undefined => {
    try {
      return compile(body);
    } catch {
      return undefined;
    }
  };
  const named = withoutFence(given).replace(NAMELESS, '$1 __main(');
  const code = withoutModules(
    transform(named, { transforms: ['typescript'], disableESTransforms: true }).code,
  );
  const tokens = tokenize(code);
  const marks = lineMarks(tokens);
  const ending = missingReturn(code, tokens, attempt);
  const withEdits = (...edits: Edit[][]) => attempt(edited(code, edits.flat()));
  return withEdits(marks, ending) ?? withEdits(ending) ?? withEdits(marks) ?? compile(code);
}

/** Takes the code out of a Markdown fence, and out of any prose around that. */
function withoutFence(code: string): string {
  const open = /^[ \t]*`{3,}(?:[\w-]*[ \t]*\r?$|(?:[jt]s|(?:java|type)script) )?/m.exec(code);
  if (!open || /[;={]\s*$|\/\*/m.test(code.slice(0, open.index))) return code;
  const rest = code.slice(open.index + open[0].length);
  const close = /^[ \t]*`{3,}|(?<!`)`{3,}\s*$(?![^])/m.exec(rest);
  return code.slice(0, open.index).replace(/[^\n]/g, '') + rest.slice(0, close?.index);
}

function withoutModules(code: string): string {
  const top = tokenize(code).filter(({ isInBrackets, before }) => !isInBrackets && before !== '.');
  const imports = top.find(({ value }, at) => value === 'import' && top[at + 1]?.value !== '(');
  if (imports) {
    const line = code.slice(0, imports.at).split('\n').length;
    throw Object.assign(new SyntaxError("a script can't import"), { loc: { line } });
  }
  const exports = top.filter(({ value }) => value === 'export' || value === 'default');
  return edited(
    code,
    exports.map(({ at, value }) => [at, value.length, '']),
  );
}

/** Without these, a thrown string has no line, and a loop or a destructuring has an earlier one. */
function lineMarks(tokens: readonly Token[]): Edit[] {
  return tokens.flatMap(({ value, at, before, startsLine }, index): Edit[] => {
    if (/^(for|while)$/.test(value))
      return /^([;{]|}for)/.test(before + value) ? [[at, 0, MARK]] : [];
    if (/^\??\.$/.test(before) || /^(new|[(:=])$/.test(tokens[index + 1]?.value ?? ':')) return [];
    if (value === 'throw') return [[at, value.length, 'throw __throwing(),']];
    const declares = value === 'const' || value === 'let';
    const standsAlone = /^[;{}]$/.test(before) || (declares && startsLine && before !== '(');
    return (declares || value === 'return') && standsAlone ? [[at, 0, MARK]] : [];
  });
}

/** Returns the last expression or variable, or the one function of a script that only declares. */
function missingReturn(code: string, tokens: Token[], compiles: (body: string) => unknown): Edit[] {
  const top = tokens.filter(({ isInBrackets }) => !isInBrackets);
  const start = top.findLastIndex(({ type, value, at, before, startsLine }) => {
    if (/^[;)\]}]$/.test(value) || type === 'TemplateTail') return false;
    if (before === ';') return true;
    if (startsLine && (value === '{' || /Identifier|Literal/.test(type)))
      return compiles(code.slice(0, at));
    // A keyword can follow on the same line only if the brace has ended a statement.
    return before === '}' && compiles(`${code.slice(0, code.lastIndexOf('}', at))}} debugger`);
  });
  const last = top
    .slice(start)
    .map(({ value }) => value)
    .join(' ');
  // A call that stands alone is one that the script didn't await.
  if (start < 0 || /^return\b|^tools (\. \S+|\[ \]) \( \)[ ;]*$/.test(last)) return [];
  if (!/^(const|let|var|(async )?function|class) /.test(last))
    return [[top[start]!.at, 0, `;${MARK}return `]];
  const variable = /^(?:const|let|var) ([\w$]+) = (?!.*(=>|function|,))/.exec(last)?.[1];
  const name = variable ?? unusedName(top, tokens);
  return name ? [[code.length, 0, `\n;return ${name}`]] : [];
}

function unusedName(top: readonly Token[], tokens: readonly Token[]): string | undefined {
  if (top.some(({ value }) => ACTS.test(value))) return undefined;
  const names = top.filter(({ value, before }) => DECLARES.test(before) && /^\w/.test(value));
  const uses = tokens.filter(({ before }) => before !== '.' && !DECLARES.test(before));
  const used = new Set(uses.map(({ value }) => value));
  const unused = names.map(({ value }) => value).filter((name) => !used.has(name));
  return unused.length === 1 ? unused[0] : unused.find((name) => name === 'main');
}

function tokenize(code: string): Token[] {
  const tokens: Token[] = [];
  let [at, depth, startsLine] = [0, 0, true];
  for (const { type, value } of jsTokens(code)) {
    if (/WhiteSpace|LineTerminator|Comment/.test(type)) startsLine ||= value.includes('\n');
    else {
      if (/^[)\]}]$/.test(value) || type === 'TemplateTail') depth--;
      const before = tokens.at(-1)?.value ?? ';';
      tokens.push({ type, value, at, before, startsLine, isInBrackets: depth > 0 });
      if (/^[([{]$/.test(value) || type === 'TemplateHead') depth++;
      startsLine = false;
    }
    at += value.length;
  }
  return tokens;
}

function edited(code: string, edits: Edit[]): string {
  let [result, from] = ['', 0];
  for (const [at, length, text] of edits.sort(([a], [b]) => a - b)) {
    result += code.slice(from, at) + text;
    from = at + length;
  }
  return result + code.slice(from);
}
