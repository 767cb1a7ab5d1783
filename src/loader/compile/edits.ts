import { decode, encode, type SourceMapSegment } from '@jridgewell/sourcemap-codec';
import type { Span } from 'oxc-parser';

interface Edit extends Span {
  text: string;
}

/** Changes to a source that keep every line where it was, so that only columns need mapping back. */
export class Edits {
  readonly #source: string;
  readonly #edits: Edit[] = [];

  constructor(source: string) {
    this.#source = source;
  }

  /** `text` must be one line, unless it goes at the end of the source. */
  insert(at: number, text: string): void {
    this.#edits.push({ start: at, end: at, text });
  }

  replace({ start, end }: Span, text: string): void {
    const [first = '', ...rest] = this.#source.slice(start, end).split('\n');
    this.#edits.push({ start, end: start + first.length, text });
    let at = start + first.length + 1;
    for (const line of rest) {
      this.#edits.push({ start: at, end: at + line.length, text: '' });
      at += line.length + 1;
    }
  }

  apply(): string {
    let [result, at] = ['', 0];
    for (const { start, end, text } of this.#sorted()) {
      result += this.#source.slice(at, start) + text;
      at = end;
    }
    return result + this.#source.slice(at);
  }

  /** Turns mappings into the edited text into mappings into the source. */
  mapBack(mappings: string): string {
    const lines = this.#editsByLine();
    const restore = (segment: SourceMapSegment): SourceMapSegment[] => {
      if (segment.length === 1) return [segment];
      const [generated, , line, column] = segment;
      const edits = lines[line];
      return edits ? [[generated, 0, line, columnBefore(edits, column)]] : [];
    };
    return encode(decode(mappings).map((segments) => segments.flatMap(restore)));
  }

  #sorted(): Edit[] {
    return this.#edits.sort((a, b) => a.start - b.start || a.end - b.end);
  }

  /** Each line's edits, with columns for offsets. */
  #editsByLine(): Edit[][] {
    const pending = this.#sorted().toReversed();
    let offset = 0;
    return this.#source.split('\n').map((line) => {
      const edits: Edit[] = [];
      while ((pending.at(-1)?.start ?? Infinity) <= offset + line.length) {
        const { start, end, text } = pending.pop()!;
        edits.push({ start: start - offset, end: end - offset, text });
      }
      offset += line.length + 1;
      return edits;
    });
  }
}

function columnBefore(edits: Edit[], column: number): number {
  for (const { start, end, text } of edits) {
    if (column < start) break;
    if (column < start + text.length) return start;
    column -= text.length - (end - start);
  }
  return column;
}
