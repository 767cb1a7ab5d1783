import { ConfigError } from './errors.js';
import { clip, printable } from './text.js';

const SPACE = /[ \t\r\n]*/y;
const SCALAR = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;

/** Parses a person's JSON file, or the part of one that starts at `firstLine`. A fault gets its place. */
export function parseJson(text: string, source: string, firstLine = 1): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    // JSON.parse gives no position for some faults, so a scanner finds it.
    const { at, expected } = new FaultFinder(text).find();
    const lines = text.slice(0, at).split('\n');
    const place = `${source}:${firstLine + lines.length - 1}:${lines.at(-1)!.length + 1}`;
    const rest = text.slice(at, at + 21).split('\n')[0] || 'a line break';
    const found = at >= text.length ? 'the text ends' : `found ${printable(clip(rest, 20))}`;
    throw new ConfigError(`${place}: this isn't valid JSON. Expected ${expected}, but ${found}.`, {
      cause,
    });
  }
}

class FaultFinder {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  find(): { at: number; expected: string } {
    const expected = this.#scan();
    return { at: this.#at, expected };
  }

  #scan(): string {
    const closers: string[] = [];
    for (;;) {
      if (closers.at(-1) === '}') {
        if (!this.#take('"')) return 'a key in double quotes';
        if (!this.#restOfString()) return 'a closing quote or a valid escape';
        if (!this.#take(':')) return 'a colon';
      }
      const closer = this.#take('{') ? '}' : this.#take('[') ? ']' : undefined;
      if (closer && !this.#take(closer)) {
        closers.push(closer);
        continue;
      }
      if (!closer && !this.#match(SCALAR)) {
        if (!this.#take('"')) return 'a value';
        if (!this.#restOfString()) return 'a closing quote or a valid escape';
      }
      while (closers.length > 0 && this.#take(closers.at(-1)!)) closers.pop();
      this.#match(SPACE);
      if (closers.length === 0) return 'nothing more';
      if (!this.#take(',')) return `a comma or ${closers.at(-1)}`;
    }
  }

  #restOfString(): boolean {
    for (;;) {
      const char = this.#text[this.#at];
      if (char === undefined || char < ' ') return false;
      if (char !== '\\') this.#at++;
      else if (!this.#match(ESCAPE)) return false;
      if (char === '"') return true;
    }
  }

  #take(char: string): boolean {
    this.#match(SPACE);
    if (this.#text[this.#at] !== char) return false;
    this.#at++;
    return true;
  }

  #match(pattern: RegExp): boolean {
    pattern.lastIndex = this.#at;
    if (!pattern.test(this.#text)) return false;
    this.#at = pattern.lastIndex;
    return true;
  }
}
