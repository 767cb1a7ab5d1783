const SEGMENTER = new Intl.Segmenter('en', { granularity: 'word' });

const FILLER = new Set(
  `a an and are as at be by for from function given in is it its of on or s that the their this to
   tool with`.split(/\s+/),
);

/** The words of a sentence or an identifier, in lower case, in any script. */
export function wordsOf(text: string): string[] {
  const spaced = text.replace(/(\p{Ll}|\d)(\p{Lu})/gu, '$1 $2').replace(/[-_'’]/g, ' ');
  return [...SEGMENTER.segment(spaced.toLowerCase())]
    .filter(({ isWordLike }) => isWordLike)
    .map(({ segment }) => segment);
}

/** The words that carry meaning, with English plurals and "-s" verbs folded. */
export function termsOf(text: string): Set<string> {
  return new Set(
    wordsOf(text)
      .filter((word) => !FILLER.has(word))
      .map((word) => word.replace(/ies$/, 'y').replace(/(?<=ch|sh|ss|x)es$|(?<=..[^s])s$/, '')),
  );
}
