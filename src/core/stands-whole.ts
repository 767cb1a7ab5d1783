const SPACE = /\p{White_Space}/u;
/** Quotes, brackets and sentence punctuation. */
const SURROUNDING = /[\p{Quotation_Mark}`\p{Ps}\p{Pe}<>\p{Terminal_Punctuation}…¡¿]/u;

/**
 * Whether only quotes, brackets and sentence punctuation lie between some occurrence of a value and
 * white space or the text's edge, on both sides. So `bob@shop.com` isn't whole in `bob@shop.com.au`.
 */
export function standsWhole(value: string, text: string): boolean {
  // Runs of punctuation are walked once, however many occurrences they hold.
  let walked = 0;
  let opens = true;
  let runEnd = 0;
  for (let at = text.indexOf(value); at >= 0 && value; at = text.indexOf(value, at + 1)) {
    let before = at;
    while (before > walked && SURROUNDING.test(text[before - 1]!)) before--;
    if (before > walked) opens = SPACE.test(text[before - 1]!);
    walked = at;
    if (!opens) continue;
    runEnd = Math.max(runEnd, at + value.length);
    while (runEnd < text.length && SURROUNDING.test(text[runEnd]!)) runEnd++;
    if (runEnd === text.length || SPACE.test(text[runEnd]!)) return true;
  }
  return false;
}
