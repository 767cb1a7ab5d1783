import { wordsOf } from './words.js';

// Prose is full of identifiers: fields, statuses, file names. One counts as a tool's name only when
// the sentence calls it a tool, or points the model to it and it is named as tools are.

const WORD = /(?<![\p{L}\p{N}_./@:=$#<{-])[A-Za-z_][\w-]*(?![\p{L}\p{N}_/@=-]|\.\w|:\/)/gu;
const QUOTES = '`\'"‘’“”*';

const before = (words: string): RegExp => new RegExp(`\\b(?:${words})\\s+(?:the\\s+)?$`, 'i');
const CALLED = before('call|calling|invoke|invoking');
const NAMED_A_TOOL = before('tool|tools');
const POINTED_TO = before(
  'use|using|run|running|try|see|prefer|check|with|via|through|from|after|before|then|first|' +
    'instead of|rather than|unlike|requires|(?:returned|given|listed|made|created|followed) by',
);
const USED = before('use|try|run');
const INSTEAD = /^\s+(?:first|instead)\s*(?:[.,;)]|$)/i;
const AN_EXAMPLE = before('e\\.g\\.?,?|such as|for example,?|for instance,?|like|named|called');
const A_TOOL = /^\s+tool\b/i;
const AN_ACTION = /^\s+(?:first|instead|afterwards|beforehand)\b/i;
const DATA = new RegExp(
  '^\\s+(?:argument|parameter|param|field|propert(?:y|ie)|attribute|key|value|flag|option|column|' +
    'table|header|format|mode|event|scope|permission|role|status|code|variable|setting|api|' +
    'endpoint|method|command|script|library|package|module)s?\\b',
  'i',
);
const ALSO = /^\s*(?:,|,?\s*(?:or|and))\s*$/;

const VERBS = new Set(
  `add apply approve archive assign book browse calculate cancel change check clear close compute
   confirm convert copy create delete deny describe disable download edit enable escalate execute
   export fetch find generate get import insert issue list load look lookup make modify move notify
   open pay place post publish query read refund register reject remove rename request reserve reset
   resolve restore retrieve return run save schedule search send set show start stop submit sync track
   transfer translate update upload validate verify view write`.split(/\s+/),
);
/** Verbs that don't double as nouns, as those of `list_price` and `start_date` do. */
const PLAIN_VERBS = new Set('calculate fetch find generate get lookup retrieve verify'.split(' '));
const ATTRIBUTES = new Set(
  `amount at by code count date flag hint id ids in index key limit mode name number only out price
   reason size time token type url`.split(/\s+/),
);

/** The names in `text` that read as tools to call, whether or not such tools exist. */
export function toolMentions(text: string, toolNames: readonly string[]): string[] {
  const mentions = new Set<string>();
  let lastEnd: number | undefined;

  for (const { 0: word, index } of text.matchAll(WORD)) {
    const isQuoted = index > 0 && QUOTES.includes(text.charAt(index - 1));
    const isCompound = /[a-z\d]_[a-z\d]|^[a-z]+[A-Z][a-z]/.test(word);
    if (!isCompound && !isQuoted) continue;

    const end = index + word.length;
    const head = bare(text.slice(Math.max(0, index - 40), index));
    const tail = bare(text.slice(end, end + 40));
    if (DATA.test(tail) || AN_EXAMPLE.test(head) || word === word.toUpperCase()) continue;

    const isCalled = CALLED.test(head) && (isCompound || text[index - 1] === '`');
    const isListed = lastEnd !== undefined && ALSO.test(bare(text.slice(lastEnd, index)));
    const isPointedTo = isListed || POINTED_TO.test(head) || AN_ACTION.test(tail);
    const isSteeredTo =
      USED.test(head) && INSTEAD.test(tail) && word.includes('_') && !endsLikeData(word);
    const isMention =
      isCalled ||
      isSteeredTo ||
      (isCompound && startsWithPlainVerb(word)) ||
      A_TOOL.test(tail) ||
      NAMED_A_TOOL.test(head) ||
      (isPointedTo && isNamedLikeTools(word, toolNames));
    if (!isMention) continue;
    mentions.add(word);
    lastEnd = end;
  }
  return [...mentions];
}

function bare(text: string): string {
  return text.replace(/[`'"‘’“”*]|\(\)/g, '');
}

function startsWithPlainVerb(name: string): boolean {
  return PLAIN_VERBS.has(wordsOf(name)[0] ?? '') && !endsLikeData(name);
}

function endsLikeData(name: string): boolean {
  return ATTRIBUTES.has(wordsOf(name).at(-1) ?? '');
}

function isNamedLikeTools(name: string, toolNames: readonly string[]): boolean {
  const words = wordsOf(name);
  if (words.length < 2) return false;
  if (PLAIN_VERBS.has(words[0]!)) return true;
  if (endsLikeData(name)) return false;
  if (VERBS.has(words[0]!)) return true;
  // Some projects put the verb last, as in `order_lookup`, or after a prefix, as in `crm_get_lead`.
  const sharesStart = toolNames.some((tool) => wordsOf(tool)[0] === words[0]);
  return words.some((word) => PLAIN_VERBS.has(word) || (sharesStart && VERBS.has(word)));
}
