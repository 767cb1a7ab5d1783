const WORD = /_?[a-z\d]+(?:[_-][a-z\d]+)*/gi;
/** What may stand between the parts of a name, as in `math.gcd`, `github__search` and `get\_issue`. */
const JOINT = /^[._/:\\-]+$/;
const SPACES = /^[^\S\n]+$/;
const ONE_WORD = /^([A-Z]?[a-z]+|[A-Z]+)$/;
/** All that a list of names has besides the names. */
const LISTING = /\b(and|or|the|tools?|functions?|select)\b|[^\p{L}\p{N}]/giu;

/** What comes before and after a word that is meant as a tool's name. */
const MARKS: [before: RegExp, after: RegExp][] = [
  [/["'`“”‘«„「*]$/, /^["'`“”’»」*]/],
  [/$/, /^(\((?!e?s\))| (tool|function)\b)/i],
  [/\b(tool|function)( named| called|:)? $/i, /^/],
  [/\b(use|using|call|run|invoke) $/i, /^($|[,.;:?!]| (to|with|for|on|and|then)\b)/i],
];
const MARK_CHARS = 20;

interface Mention {
  start: number;
  end: number;
  places: readonly number[];
  /** Whether it is written as a name, and can't be ordinary words. */
  isCode: boolean;
}

/** Finds the names that a query holds, whatever their case and whatever separates their words. */
export class NameIndex {
  readonly #names: readonly string[];
  readonly #places = new Map<string, number[]>();
  #longest = 0;

  constructor(names: readonly string[]) {
    this.#names = names;
    for (const [place, name] of names.entries()) {
      const key = keyOf(name);
      this.#places.set(key, [...(this.#places.get(key) ?? []), place]);
      this.#longest = Math.max(this.#longest, key.length);
    }
  }

  /** The places of the names, in the query's order. Those written as code come first. */
  namedIn(query: string): Set<number> {
    const mentions = outermost(this.#mentionsIn(query));
    const isList = !textAround(mentions, query).replace(LISTING, '');
    const named = mentions
      .toSorted((a, b) => Number(b.isCode) - Number(a.isCode))
      .flatMap((mention) => {
        const written = query.slice(mention.start, mention.end);
        // A name such as `search` is also a word, which many queries have by chance.
        const isMeant = (place: number) =>
          isList || !ONE_WORD.test(this.#names[place]!) || isMarked(mention, query);
        const isExact = (place: number) => Number(this.#names[place] === written);
        return mention.places.filter(isMeant).sort((a, b) => isExact(b) - isExact(a));
      });
    // A name may start or end with separators, which no mention holds.
    const whole = this.#places.get(keyOf(query))?.filter((place) => this.#names[place] === query);
    return new Set([...(whole ?? []), ...named]);
  }

  /** Every run of whole words that spells a name: by its start, and then the longest first. */
  #mentionsIn(query: string): Mention[] {
    const words = [...query.matchAll(WORD)];
    return words.flatMap(({ index: start }, first) => {
      const found: Mention[] = [];
      let key = '';
      let end = start;
      let isSpaced = false;
      for (let at = first; at < words.length && key.length < this.#longest; at++) {
        const { 0: word, index } = words[at]!;
        const gap = query.slice(end, index);
        if (SPACES.test(gap)) isSpaced = true;
        else if (gap && !JOINT.test(gap)) break;
        key += keyOf(word);
        end = index + word.length;
        const places = this.#places.get(key);
        if (!places) continue;
        const isWord = places.every((place) => ONE_WORD.test(this.#names[place]!));
        found.unshift({ start, end, places, isCode: !isSpaced && !isWord });
      }
      return found;
    });
  }
}

function keyOf(name: string): string {
  return name.replace(/[_-]/g, '').toLowerCase();
}

/** "get issue comments" doesn't name `get_issue` too, but "get_issue comments" does. */
function outermost(mentions: readonly Mention[]): Mention[] {
  let reach = 0;
  let reachOfCode = 0;
  return mentions.filter(({ end, isCode }) => {
    const isInside = end <= (isCode ? reachOfCode : reach);
    reach = Math.max(reach, end);
    if (isCode) reachOfCode = Math.max(reachOfCode, end);
    return !isInside;
  });
}

function isMarked({ start, end }: Mention, query: string): boolean {
  const before = query.slice(Math.max(0, start - MARK_CHARS), start);
  const after = query.slice(end, end + MARK_CHARS);
  return MARKS.some(([opening, closing]) => opening.test(before) && closing.test(after));
}

function textAround(mentions: readonly Mention[], query: string): string {
  let text = '';
  let from = 0;
  for (const { start, end } of mentions) {
    text += `${query.slice(from, start)} `;
    from = Math.max(from, end);
  }
  return text + query.slice(from);
}
