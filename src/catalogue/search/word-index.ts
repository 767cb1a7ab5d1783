import { termsOf } from './terms.js';

// BM25's usual settings: how soon repeats of a word stop counting, and how much length does.
const K1 = 1.2;
const B = 0.75;

/** Scores texts by the words that they share with a query. */
export class WordIndex {
  /** Each text's terms, which the next index reuses. */
  readonly #terms: Map<string, string[]>;
  readonly #postings = new Map<string, { places: number[]; counts: number[] }>();
  readonly #damping: number[];

  constructor(texts: readonly string[], earlier?: WordIndex) {
    const all = texts.map((text) => (earlier && earlier.#terms.get(text)) ?? termsOf(text));
    this.#terms = new Map(texts.map((text, place) => [text, all[place]!]));
    const average = all.reduce((sum, { length }) => sum + length, 0) / all.length;
    this.#damping = all.map(({ length }) => K1 * (1 - B + (B * length) / average));
    for (const [place, terms] of all.entries()) {
      for (const term of terms) {
        let posting = this.#postings.get(term);
        if (!posting) this.#postings.set(term, (posting = { places: [], counts: [] }));
        const { places, counts } = posting;
        if (places.at(-1) === place) counts[counts.length - 1]!++;
        else counts[places.push(place) - 1] = 1;
      }
    }
  }

  /** One score for each text. It is zero where nothing matches. */
  score(query: string): Float64Array {
    const scores = new Float64Array(this.#damping.length);
    for (const term of new Set(termsOf(query))) {
      const { places = [], counts = [] } = this.#postings.get(term) ?? {};
      const rarity = Math.log(1 + (scores.length - places.length + 0.5) / (places.length + 0.5));
      places.forEach((place, at) => {
        const count = counts[at]!;
        scores[place]! += (rarity * count * (K1 + 1)) / (count + this.#damping[place]!);
      });
    }
    return scores;
  }
}
