import { likelyMeant } from '../../core/nearest.js';
import { termsOf, wordsOf } from './words.js';

// Prose is full of identifiers: fields, statuses, file names. What makes one a tool's name is the
// sentence around it, and its likeness to the names of the project's own tools.

const WORD = /(?<![\p{L}\p{N}_./@:=$#<{-])[A-Za-z_][\w-]*(?![\p{L}\p{N}_/@=-]|\.\w|:\/)/gu;
const QUOTES = '`\'"‘’“”*';

const before = (words: string): RegExp => new RegExp(`\\b(?:${words})\\s+(?:the\\s+)?$`, 'i');
const CALLED = before('call|calling|invoke|invoking');
const NAMED_A_TOOL = before('tool|tools');
const USED = before('use|using|try|run|running');
const POINTED_TO = before(
  'see|prefer|check|with|via|through|from|after|before|then|first|instead of|rather than|unlike|' +
    'requires|\\w+(?:ed|en|ade) by',
);
const AN_EXAMPLE = before('e\\.g\\.?,?|such as|for example,?|for instance,?|like|named|called');
const STARTS_CLAUSE = /(?:^|[.;:!?])\s*$/;
const INSTEAD = /^\s+(?:first|instead|afterwards|beforehand)\b/i;
const A_PURPOSE = /^\s+to\s/i;
const DOES_SOMETHING = /^\s+(?!(?:is|was|has|means|indicates)\b)[a-z]+s\s/;
const A_TOOL = /^\s+tool\b/i;
const DATA = new RegExp(
  '^\\s+(?:argument|parameter|param|field|propert(?:y|ie)|attribute|key|value|flag|option|column|' +
    'table|header|format|mode|event|scope|permission|role|status|code|variable|setting|api|' +
    'endpoint|method|command|script|library|package|module)s?\\b',
  'i',
);
const ALSO = /^\s*(?:,|,?\s*(?:or|and))\s*$/;

/** How the names of fields and values tend to start and end. */
const DATA_STARTS = new Set('in on is has no not per max min'.split(' '));
const DATA_ENDS = new Set(
  `amount at by case code count date flag hint id ids in index key limit mode name number only out
   price reason size time token type url`.split(/\s+/),
);

/** A name that reads as a tool to call. */
export interface Mention {
  name: string;
  /** It can hardly be anything else. */
  sure: boolean;
}

/** The names in `text` that read as tools to call, whether or not such tools exist. */
export function toolMentions(text: string, toolNames: readonly string[]): Mention[] {
  const mentions: Mention[] = [];
  let lastEnd: number | undefined;

  for (const { 0: name, index } of text.matchAll(WORD)) {
    const isQuoted = index > 0 && QUOTES.includes(text.charAt(index - 1));
    const isCompound = /[a-z\d]_[a-z\d]|^[a-z]{2,}[A-Z][a-z]/.test(name);
    if (!isCompound && !isQuoted) continue;

    const end = index + name.length;
    const head = bare(text.slice(Math.max(0, index - 40), index));
    const tail = bare(text.slice(end, end + 40));
    if (DATA.test(tail) || AN_EXAMPLE.test(head) || name === name.toUpperCase()) continue;

    const isCalled = CALLED.test(head) && (isCompound || text[index - 1] === '`');
    const isListed = lastEnd !== undefined && ALSO.test(bare(text.slice(lastEnd, index)));
    let sure: boolean | undefined;
    if (isCalled || A_TOOL.test(tail) || NAMED_A_TOOL.test(head)) sure = true;
    else if (wordsOf(name).length > 1) sure = weigh(name, head, tail, isListed, toolNames);
    if (sure === undefined) continue;
    mentions.push({ name, sure });
    lastEnd = end;
  }
  return mentions;
}

/** Whether a name that the sentence doesn't call a tool surely is one, or `undefined` if it isn't. */
function weigh(
  name: string,
  head: string,
  tail: string,
  isListed: boolean,
  toolNames: readonly string[],
): boolean | undefined {
  const words = wordsOf(name);
  const isUsed = USED.test(head);
  const isPointedTo = isUsed || isListed || POINTED_TO.test(head) || INSTEAD.test(tail);
  const startsAlike = toolNames.some((tool) => wordsOf(tool)[0] === words[0]);

  if (DATA_STARTS.has(words[0]!) || DATA_ENDS.has(words.at(-1)!)) {
    const mayBeTool =
      (isUsed && A_PURPOSE.test(tail)) || (isPointedTo && startsAlike && words.length > 2);
    return mayBeTool ? false : undefined;
  }
  if (!isPointedTo)
    return STARTS_CLAUSE.test(head) && DOES_SOMETHING.test(tail) ? false : undefined;
  const terms = termsOf(name);
  const sharesTerm = toolNames.some((tool) => [...termsOf(tool)].some((term) => terms.has(term)));
  return (
    startsAlike ||
    (isUsed && (sharesTerm || INSTEAD.test(tail))) ||
    likelyMeant(name, toolNames) !== undefined
  );
}

function bare(text: string): string {
  return text.replace(/[`'"‘’“”*]|\(\)/g, '');
}
