/** Text rewritten as JSON. It may still be invalid: nothing is ever closed, added or guessed. */
export interface Rewritten {
  json: string;
  repairs: Set<string>;
  /** It ends inside a string, an object or an array. */
  cutOff: boolean;
}

const TEMPLATE_TOKEN =
  /^<(?:[|｜][^<>]{1,60}|[^<>]{1,60}[|｜]|\/?(?:tool_calls?|function(?:_calls?)?|invoke|arg_value|s|eos|end_of_turn))>$/;
const FENCE_OPENING = /^(`{3,}|~{3,}|`)[ \t]*[\w-]*/;
const WORD = /[\p{L}_$][\p{L}\p{M}\p{N}_$-]*/uy;
const NUMBER = /-?\d[\d.eE+-]*/y;
const BLANK = /[\s\u200b\u2060]/;
const COLON = /\s*:/y;
// oxlint-disable-next-line no-control-regex -- JSON forbids them in strings
const NEEDS_CARE = /\\x[\da-fA-F]{2}|\\[^]|["\u0000-\u001f]/g;
const PYTHON_LITERALS = new Map([
  ['True', 'true'],
  ['False', 'false'],
  ['None', 'null'],
]);

/** Rewrites the near-JSON that models send, where it has one meaning. It takes linear time. */
export function rewriteAsJson(raw: string): Rewritten {
  const repairs = new Set<string>();
  const text = unwrap(raw, repairs);
  const tokens: string[] = [];
  let open = 0;
  let index = 0;
  while (index < text.length) {
    const char = text[index]!;
    let found: string | undefined;
    if (char === '"' || char === "'") {
      const end = endOfString(text, index);
      if (end === -1) return { json: text, repairs, cutOff: true };
      if (char === "'") repairs.add('replaced single quotes');
      tokens.push(stringToken(text.slice(index + 1, end), char, repairs));
      index = end + 1;
    } else if ((found = matchAt(NUMBER, text, index))) {
      // The space keeps `1 2` from becoming `12`.
      tokens.push(`${found} `);
      index += found.length;
    } else if ((found = matchAt(WORD, text, index))) {
      index += found.length;
      tokens.push(wordToken(found, matchAt(COLON, text, index) !== undefined, repairs));
    } else {
      if (char === '{' || char === '[') open++;
      if (char === '}' || char === ']') {
        open--;
        if (tokens.at(-1) === ',' && !['{', '[', ','].includes(tokens.at(-2) ?? ',')) {
          tokens.pop();
          repairs.add('removed a trailing comma');
        }
      }
      if (!BLANK.test(char)) tokens.push(char);
      index++;
    }
  }
  if (repairs.size === 0) repairs.add('removed a byte order mark or unusual spaces');
  return { json: tokens.join(''), repairs, cutOff: open > 0 };
}

/** Takes off chat-template tokens and a closed Markdown fence. */
function unwrap(raw: string, repairs: Set<string>): string {
  let text = withoutTemplateTokens(raw.trim(), repairs);
  const [opening, fence] = FENCE_OPENING.exec(text) ?? [];
  if (opening && fence && text.length >= opening.length + fence.length && text.endsWith(fence)) {
    repairs.add('removed a Markdown fence');
    text = withoutTemplateTokens(text.slice(opening.length, -fence.length).trim(), repairs);
  }
  return text;
}

function withoutTemplateTokens(whole: string, repairs: Set<string>): string {
  let text = whole;
  while (text.endsWith('>') && TEMPLATE_TOKEN.test(text.slice(text.lastIndexOf('<')))) {
    text = text.slice(0, text.lastIndexOf('<')).trimEnd();
  }
  while (text.startsWith('<') && TEMPLATE_TOKEN.test(text.slice(0, text.indexOf('>') + 1))) {
    text = text.slice(text.indexOf('>') + 1).trimStart();
  }
  if (text.length !== whole.length) repairs.add('removed a template token');
  return text;
}

function matchAt(pattern: RegExp, text: string, index: number): string | undefined {
  pattern.lastIndex = index;
  return pattern.exec(text)?.[0];
}

function endOfString(text: string, start: number): number {
  for (let index = start + 1; index < text.length; index++) {
    if (text[index] === '\\') index++;
    else if (text[index] === text[start]) return index;
  }
  return -1;
}

function stringToken(body: string, quote: string, repairs: Set<string>): string {
  const escaped = body.replace(NEEDS_CARE, (found) => {
    if (found === '"') return '\\"';
    if (found === "\\'") {
      if (quote === '"') repairs.add('unescaped an apostrophe');
      return "'";
    }
    if (found.length === 4 && quote === "'") return `\\u00${found.slice(2)}`;
    if (found.length > 1) return found;
    repairs.add('escaped a raw line break or control character');
    return JSON.stringify(found).slice(1, -1);
  });
  return `"${escaped}"`;
}

function wordToken(word: string, isKey: boolean, repairs: Set<string>): string {
  if (isKey) {
    repairs.add('quoted a bare key');
    return `"${word}"`;
  }
  const literal = PYTHON_LITERALS.get(word);
  if (literal) repairs.add("replaced Python's True, False or None");
  return `${literal ?? word} `;
}
