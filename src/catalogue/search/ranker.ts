import { bestPlaces } from '../../core/best.js';
import type { RegisteredTool } from '../policy.js';
import { Meanings } from './meanings.js';
import { NameIndex } from './name-index.js';
import type { Embed } from './options.js';
import { toolText } from './tool-text.js';
import { WordIndex } from './word-index.js';

const MAX_QUERY_CHARS = 8000;
const EMBED_WAIT_MS = 20_000;

interface Indexed {
  tools: readonly RegisteredTool[];
  texts: string[];
  names: NameIndex;
  words: WordIndex;
}

export interface Query {
  text: string;
  limit: number;
  isWanted(this: void, tool: RegisteredTool): boolean;
  /** Hears why the search went by words alone. */
  onError(this: void, error: unknown): void;
}

/** Ranks tools by their words and, with an embedder, by their meaning. Named ones come first. */
export class Ranker {
  readonly #meanings: Meanings | undefined;
  readonly #texts = new WeakMap<RegisteredTool, string>();
  #indexed: Indexed | undefined;

  constructor(embed: Embed | undefined) {
    this.#meanings = embed && new Meanings(embed);
  }

  /** `tools` is the same list until the tools change. */
  async rank(tools: readonly RegisteredTool[], query: Query): Promise<RegisteredTool[]> {
    const { texts, names, words } = this.#index(tools);
    const text = query.text.slice(0, MAX_QUERY_CHARS).trim();
    if (!text) return [];
    const scores = words.score(text);
    const cosines =
      this.#meanings && (await inTime(this.#meanings.score(text, texts)).catch(query.onError));
    if (cosines) addMeaning(scores, cosines);
    const isWanted = (place: number) => query.isWanted(tools[place]!);
    const named = [...names.namedIn(text)].filter(isWanted);
    const best = new Set([...named, ...bestPlaces(scores, query.limit, isWanted)]);
    return [...best].slice(0, query.limit).map((place) => tools[place]!);
  }

  #index(tools: readonly RegisteredTool[]): Indexed {
    if (this.#indexed?.tools === tools) return this.#indexed;
    const texts = tools.map((tool) => {
      if (!this.#texts.has(tool)) this.#texts.set(tool, toolText(tool.spec));
      return this.#texts.get(tool)!;
    });
    return (this.#indexed = {
      tools,
      texts,
      names: new NameIndex(tools.map(({ spec }) => spec.name)),
      words: new WordIndex(texts, this.#indexed?.words),
    });
  }
}

/** Words and meaning count the same, once each is stretched from 0 to 1. Models differ in range. */
function addMeaning(scores: Float64Array, cosines: Float64Array): void {
  const best = scores.reduce((a, b) => Math.max(a, b), 0) || 1;
  const high = cosines.reduce((a, b) => Math.max(a, b), -1);
  // Among a few tools, even the farthest may be near.
  const low = cosines.reduce((a, b) => Math.min(a, b), cosines.length < 10 ? 0 : 1);
  cosines.forEach((cosine, place) => {
    scores[place] = scores[place]! / best + (cosine - low) / (high - low || 1);
  });
}

/** The embedding goes on after the wait, so that a later search can use it. */
async function inTime<Value>(work: Promise<Value>): Promise<Value> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    const message = `\`search.embed\` took over ${EMBED_WAIT_MS} ms.`;
    timer = setTimeout(() => reject(new Error(message)), EMBED_WAIT_MS);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
