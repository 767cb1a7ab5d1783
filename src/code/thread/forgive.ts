// Turns what a model wrote into the body of a function, and keeps each line where it was.
import jsTokens from 'js-tokens';
import { transform } from 'sucrase';

interface Token {
  readonly type: string;
  readonly value: string;
  readonly at: number;
  readonly startsLine: boolean;
}

type Edit = [at: number, length: number, text: string];

/** QuickJS notes the line of each name that it reads. */
const MARK = 'void tools;';
const DECLARES = /^(const|let|var|class)$/;
const NO_EXPRESSION = /^(if|for|while|do|switch|try|return|throw|break|continue|import|;)$/;
/** After these, an expression or a statement has yet to come. */
const LEADS =
  /^(await|new|typeof|void|delete|in|of|instanceof|else|do|async|const|let|var|function|class|extends|export|default)$/;
const CONTINUES = /^(else|catch|finally|in|instanceof)$/;

/** `asMeant` also returns what the script ends with. If that doesn't compile, `asWritten` runs. */
export function forgive(code: string): { asMeant: string; asWritten: string } {
  const named = withoutFence(code).replace(/^(\s*(?:async\s+)?function)\s*\(/, '$1 __main(');
  const asWritten = transform(named, {
    transforms: ['typescript'],
    disableESTransforms: true,
  }).code;
  const tokens = tokenize(asWritten);
  const edits = lineMarks(tokens);
  const statements = statementsOf(tokens).filter(([first]) => first!.value !== ';');
  const imports = statements.find(
    ([first, next]) => first!.value === 'import' && next?.value !== '(',
  );
  if (imports) {
    const line = asWritten.slice(0, imports[0]!.at).split('\n').length;
    throw Object.assign(new SyntaxError("a script can't import"), { loc: { line } });
  }
  for (const statement of statements)
    while (statement.length > 1 && /^(export|default)$/.test(statement[0]!.value)) {
      const { at, value } = statement.shift()!;
      edits.push([at, value.length, '']);
    }

  const last = statements.at(-1);
  const name = last && (uncalledFunction(statements, tokens) ?? variableOf(last));
  if (name) edits.push([asWritten.length, 0, `\n;return ${name}`]);
  else if (last && !isDeclaration(last) && !NO_EXPRESSION.test(last[0]!.value))
    edits.push([last[0]!.at, 0, `;${MARK}return `]);

  let [asMeant, from] = ['', 0];
  for (const [at, length, text] of edits.sort(([a], [b]) => a - b)) {
    asMeant += asWritten.slice(from, at) + text;
    from = at + length;
  }
  return { asMeant: asMeant + asWritten.slice(from), asWritten };
}

/** Without these, a thrown string has no line, and a failed destructuring has an earlier one. */
function lineMarks(tokens: readonly Token[]): Edit[] {
  return tokens.flatMap(({ value, at, startsLine }, index): Edit[] => {
    const [before, after] = [tokens[index - 1]?.value ?? ';', tokens[index + 1]?.value ?? ':'];
    if (/^\??\.$/.test(before) || /^(new|[(:=])$/.test(after)) return [];
    if (value === 'throw') return [[at, value.length, 'throw __throwing(),']];
    const declares = value === 'const' || value === 'let';
    const standsAlone = /^[;{}]$/.test(before) || (declares && startsLine && before !== '(');
    return (declares || value === 'return') && standsAlone ? [[at, 0, MARK]] : [];
  });
}

/** Takes the code out of a Markdown fence, and out of any prose around that. */
function withoutFence(code: string): string {
  const open = /^[ \t]*`{3,}(?:[\w-]*[ \t]*\r?$|(?:[jt]s|(?:java|type)script) )?/m.exec(code);
  if (!open || /[;={]\s*$|\/\*/m.test(code.slice(0, open.index))) return code;
  const rest = code.slice(open.index + open[0].length);
  const close = /^[ \t]*`{3,}|(?<!`)`{3,}\s*$(?![^])/m.exec(rest);
  return code.slice(0, open.index).replace(/[^\n]/g, '') + rest.slice(0, close?.index);
}

function tokenize(code: string): Token[] {
  const tokens: Token[] = [];
  let [at, startsLine] = [0, true];
  for (const { type, value } of jsTokens(code)) {
    if (/WhiteSpace|LineTerminator|Comment/.test(type)) startsLine ||= value.includes('\n');
    else {
      tokens.push({ type, value, at, startsLine });
      startsLine = false;
    }
    at += value.length;
  }
  return tokens;
}

/** The statements at the top level, each without what is inside its brackets. */
function statementsOf(tokens: readonly Token[]): Token[][] {
  const statements: Token[][] = [];
  let depth = 0;
  for (const token of tokens) {
    const { type, value } = token;
    if (/^[)\]}]$/.test(value) || /^Template(Middle|Tail)$/.test(type)) depth--;
    if (depth === 0) {
      const current = statements.at(-1);
      if (!current || startsStatement(token, current)) statements.push([token]);
      else current.push(token);
    }
    if (/^[([{]$/.test(value) || /^Template(Head|Middle)$/.test(type)) depth++;
  }
  return statements;
}

function startsStatement(token: Token, before: readonly Token[]): boolean {
  const [first, last] = [before[0]!.value, before.at(-1)!];
  if (CONTINUES.test(token.value) || /^[)\]}]$/.test(token.value)) return false;
  if (/^Template(Middle|Tail)$/.test(token.type)) return false;
  if (first === 'do' && token.value === 'while') return false;
  if (last.value === ';') return true;
  const hasBlock = /^(if|for|while|switch|try|\{)$/.test(first) || !!functionOf(before);
  if (last.value === '}' && hasBlock) return true;
  // Otherwise only the end of a line can end it, between two things that no operator joins.
  const endsHeader =
    last.value === ')' && first !== 'do' && /^(if|for|while)$/.test(before.at(-3)?.value ?? '');
  const mayEnd =
    last.type === 'Punctuator' ? /^([)\]}]|\+\+|--)$/.test(last.value) : !LEADS.test(last.value);
  const isObject = token.value === '{' && last.value !== ')';
  const mayStart = isObject || /Identifier|Literal/.test(token.type);
  return (
    token.startsLine &&
    mayEnd &&
    mayStart &&
    !endsHeader &&
    !/^for await \( \)$/.test(textOf(before, 5))
  );
}

function textOf(statement: readonly Token[], tokens: number): string {
  return statement
    .slice(0, tokens)
    .map(({ value }) => value)
    .join(' ');
}

function functionOf(statement: readonly Token[]): string | undefined {
  return /^(?:export )?(?:default )?(?:async )?function ([\w$]+)/.exec(textOf(statement, 5))?.[1];
}

function variableOf(statement: readonly Token[]): string | undefined {
  const name = /^(?:const|let|var) ([\w$]+) =/.exec(textOf(statement, 3))?.[1];
  return isFunction(statement) ? undefined : name;
}

function isFunction(statement: readonly Token[]): boolean {
  return (
    !!functionOf(statement) ||
    /^\w+ \S+ = (async )?(function|(\( \)|\S+) =>)/.test(textOf(statement, 7))
  );
}

function isDeclaration(statement: readonly Token[]): boolean {
  return !!functionOf(statement) || DECLARES.test(statement[0]!.value);
}

/** The one function that nothing uses, in a script that only declares things. */
function uncalledFunction(statements: Token[][], tokens: readonly Token[]): string | undefined {
  if (!statements.every(isDeclaration)) return undefined;
  const starts = new Map(statements.map((one) => [one[0], isFunction(one)]));
  let inFunction = false;
  for (const token of tokens) {
    inFunction = starts.get(token) ?? inFunction;
    if (!inFunction && /^(await|tools)$/.test(token.value)) return undefined;
  }
  const uses = new Map<string, number>();
  for (const [index, { value }] of tokens.entries())
    if (tokens[index - 1]?.value !== '.') uses.set(value, (uses.get(value) ?? 0) + 1);
  const names = statements.filter(isFunction).map((one) => functionOf(one) ?? one[1]!.value);
  const unused = names.filter((name) => uses.get(name) === 1);
  return unused.length === 1 ? unused[0] : unused.find((name) => name === 'main');
}
