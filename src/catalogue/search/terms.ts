import { stem } from 'porter2';

// These are common in questions and rare in descriptions, so they would count as telling words.
// Those that tell tools apart, such as on, off, in and out, are not among them.
const STOP_WORDS = new Set(
  (
    'a about also am an and any are as at be been but by can could did do does for from had has ' +
    'have he her his how i if into is it its just like me my need of or our please she should so ' +
    'some than that the their them then there these they this those to us want was we were what ' +
    'when where which who why will with would you your'
  ).split(' '),
);

const UNSPACED =
  '\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}';
const LETTER = '[\\p{L}\\p{M}]';
const RUN = new RegExp(
  `(\\p{sc=Latin}+)|\\p{N}+|((?:(?=${LETTER})[${UNSPACED}])+)|((?:(?![\\p{sc=Latin}${UNSPACED}])${LETTER})+)`,
  'gu',
);
const CAMEL_CASE = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu;
// Accents, and the vowel signs of Hebrew and Arabic, which writers often leave out.
const OPTIONAL_MARKS = /[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]/g;

/**
 * What a text is matched by. A word in Latin letters gives its English stem. Other scripts give
 * overlapping runs of letters, which match across endings and need no spaces or dictionary.
 */
export function termsOf(text: string): string[] {
  const plain = text
    .normalize('NFKD')
    .replace(OPTIONAL_MARKS, '')
    .normalize('NFC')
    .replace(CAMEL_CASE, ' ')
    .toLowerCase();
  const terms: string[] = [];
  for (const [run, latin, unspaced, other] of plain.matchAll(RUN)) {
    if (latin) {
      if (!STOP_WORDS.has(run)) terms.push(stem(run));
    } else if (unspaced) {
      // One Chinese character can be a word.
      terms.push(...(run.match(/\p{sc=Han}/gu) ?? []), ...slices(run, 2));
    } else terms.push(...(other ? slices(run, 3) : [run]));
  }
  return terms;
}

function slices(run: string, length: number): string[] {
  const letters = Array.from(run);
  const count = Math.max(1, letters.length - length + 1);
  return Array.from({ length: count }, (_, at) => letters.slice(at, at + length).join(''));
}
