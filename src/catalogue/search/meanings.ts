import { ConfigError } from '../../core/errors.js';
import type { Embed } from './options.js';

// Within what every provider takes in one request.
const BATCH_SIZE = 64;

/** Scores texts by how near their embeddings are to a query's. Each text is embedded once. */
export class Meanings {
  readonly #embed: Embed;
  #vectors = new Map<string, Float32Array>();
  #ready: { texts: readonly string[]; vectors: Promise<Float32Array[]> } | undefined;

  constructor(embed: Embed) {
    this.#embed = embed;
  }

  /** Each text's cosine with the query. */
  async score(query: string, texts: readonly string[]): Promise<Float64Array> {
    const vectors = await this.#vectorsOf(texts);
    const wanted = (await this.#request([query]))[0]!;
    const scores = new Float64Array(vectors.length);
    for (const [place, vector] of vectors.entries()) {
      if (vector.length !== wanted.length)
        throw new ConfigError('`search.embed` must give vectors of one length.');
      let sum = 0;
      for (let at = 0; at < vector.length; at++) sum += vector[at]! * wanted[at]!;
      scores[place] = sum;
    }
    return scores;
  }

  /** Searches that come at once share the work. After a failure, the next one goes on from there. */
  #vectorsOf(texts: readonly string[]): Promise<Float32Array[]> {
    if (this.#ready?.texts !== texts) {
      const ready = (this.#ready = { texts, vectors: this.#embedMissing(texts) });
      ready.vectors.catch(() => this.#ready === ready && (this.#ready = undefined));
    }
    return this.#ready.vectors;
  }

  async #embedMissing(texts: readonly string[]): Promise<Float32Array[]> {
    const wanted = new Set(texts);
    const vectors = new Map([...this.#vectors].filter(([text]) => wanted.has(text)));
    this.#vectors = vectors;
    const missing = [...wanted].filter((text) => !vectors.has(text));
    for (let start = 0; start < missing.length; start += BATCH_SIZE) {
      const batch = missing.slice(start, start + BATCH_SIZE);
      for (const [at, vector] of (await this.#request(batch)).entries())
        vectors.set(batch[at]!, vector);
    }
    return texts.map((text) => vectors.get(text)!);
  }

  /** Gives vectors of length one. */
  async #request(texts: string[]): Promise<Float32Array[]> {
    const given = await this.#embed([...texts]);
    const vectors = Array.isArray(given) ? given.map((each) => Float32Array.from(each ?? [])) : [];
    const isVector = (vector: Float32Array) => vector.length > 0 && vector.every(Number.isFinite);
    if (vectors.length !== texts.length || !vectors.every(isVector))
      throw new ConfigError('`search.embed` must give one list of numbers for each text.');
    return vectors.map((vector) => {
      const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)) || 1;
      return vector.map((value) => value / length);
    });
  }
}
