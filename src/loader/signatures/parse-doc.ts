export interface DocComment {
  description: string | undefined;
  tags: DocTag[];
}

/** `@tag {type} text`. For a tag that names something, `@param {type} [name=fallback] text`. */
export interface DocTag {
  tag: string;
  type: string | undefined;
  name: string;
  optional: boolean;
  text: string;
}

const NAMING_TAGS = new Set(['param', 'property', 'typedef']);
const SYNONYMS = new Map([
  ['arg', 'param'],
  ['argument', 'param'],
  ['prop', 'property'],
  ['desc', 'description'],
]);

/** `value` is the text between a comment's delimiters. */
export function parseDoc({ value }: { value: string }): DocComment {
  const sections = [''];
  let isCode = false;
  for (const line of value.replace(/\*+$/, '').split('\n')) {
    const text = line.replace(/^\s*\*+(?!\S*\*) ?|^\s+/, '').trimEnd();
    if (text.trimStart().startsWith('```')) isCode = !isCode;
    const parts = isCode ? [text] : text.split(TAG_START);
    for (const [index, part] of parts.entries()) {
      if (!isCode && (index > 0 || /^\s*@[a-z]+(\s|\{|$)/i.test(part))) sections.push('');
      sections[sections.length - 1] += `${part}\n`;
    }
  }
  const tags = sections.slice(1).map(parseTag);
  const stated = tags.find(({ tag }) => tag === 'description' || tag === 'summary');
  return { description: prose(sections[0]!) || stated?.text || undefined, tags };
}

// In the middle of a line only well-known tags count, so that "ask @support" stays prose.
const TAG_START =
  /(?<=\S)\s+(?=@(?:param|returns?|type|typedef|property|default|throws|example)\s)/;

function parseTag(section: string): DocTag {
  const [, written = '', afterTag = ''] = /^\s*@(\w+)\s*(.*)$/s.exec(section) ?? [];
  const tag = SYNONYMS.get(written) ?? written;
  if (tag === 'import') return { tag, type: undefined, name: '', optional: false, text: afterTag };
  const [type, rest] = /^\{(?!@)/.test(afterTag)
    ? enclosed(afterTag, '{', '}')
    : [undefined, afterTag];
  if (!NAMING_TAGS.has(tag)) return { tag, type, name: '', optional: false, text: prose(rest) };

  const optional = rest.startsWith('[');
  const [name = '', text = ''] = optional
    ? enclosed(rest, '[', ']')
    : (/^([\p{ID_Continue}$.[\]]*)(.*)$/su.exec(rest)?.slice(1) ?? []);
  return {
    tag,
    type,
    name: name.replace(/=.*/s, '').trim(),
    optional,
    text: prose(text.replace(/^\s*(?:[-–—]\s|[:：])/, '')),
  };
}

/** What is inside the brackets that open the text, and what follows them. */
function enclosed(text: string, open: string, close: string): [string, string] {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    if (text[at] === open) depth++;
    if (text[at] === close && --depth === 0) {
      return [text.slice(1, at), text.slice(at + 1).trimStart()];
    }
  }
  return [text.slice(1), ''];
}

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3000-\u303f\u30fc\uff00-\uffef]/u;

/** Joins lines that were wrapped to fit. Paragraphs, lists, tables and code keep their breaks. */
function prose(text: string): string {
  const unwrapped = (part: string) =>
    part.replace(/(?<=(\S))\n *(?!(?:[-*+]|\d+[.)]|#+) |\|)(?=(\S))/gu, (_, last, next) =>
      UNSPACED.test(last as string) && UNSPACED.test(next as string) ? '' : ' ',
    );
  return text
    .replace(/\{@link(?:code|plain)?\s+([^\s|}]+)[\s|]*([^}]*)\}/g, (_, to, label) =>
      String(label || to),
    )
    .split(/(\n?```.*?```\n?)/s)
    .map((part, index) => (index % 2 === 0 ? unwrapped(part) : part))
    .join('')
    .trim();
}
