import remapping, { type SourceMapInput } from '@jridgewell/remapping';
import MagicString from 'magic-string';
import type { Span } from 'oxc-parser';

/** The parts of a source map that depend on how the code was made. */
interface Mappings {
  names: string[];
  mappings: string;
}

/** Changes to a source that keep every line where it was, so that a compiler's error names the right one. */
export class Edits {
  readonly #text: MagicString;

  constructor(source: string) {
    this.#text = new MagicString(source);
  }

  /** `text` must be one line, unless it goes at the end of the source. */
  insert(at: number, text: string): void {
    this.#text.appendLeft(at, text);
  }

  replace({ start, end }: Span, text: string): void {
    const lineEnds = this.#text.original.slice(start, end).replace(/[^\n]/g, '');
    this.#text.update(start, end, text + lineEnds);
  }

  apply(): string {
    return this.#text.toString();
  }

  /** Maps what was made from the edited text to the source, or through `earlier` to what that came from. */
  mapBack(later: Mappings, ...earlier: Mappings[]): Mappings {
    const maps = [later, this.#text.generateDecodedMap({ hires: 'boundary' }), ...earlier].map(
      ({ names, mappings }) =>
        ({ version: 3, sources: ['code'], names, mappings }) as SourceMapInput,
    );
    const { names, mappings } = remapping(maps, () => null);
    return { names, mappings: mappings as string };
  }
}
