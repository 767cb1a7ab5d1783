import { tryParseJson } from '../../core/json.js';
import { isRecord } from '../../core/types.js';

/** JSON text that comes in pieces. It reads each character once to know when an object is whole. */
export class GrowingJson {
  #text = '';
  #depth = 0;
  #inString = false;
  #escaped = false;
  #state: 'open' | 'closed' | 'whole' | 'broken' = 'open';

  constructor(text = '') {
    this.add(text);
  }

  get text(): string {
    return this.#text;
  }

  /** Whether the text so far is one JSON object. */
  get isWhole(): boolean {
    if (this.#state === 'closed')
      this.#state = isRecord(tryParseJson(this.#text)) ? 'whole' : 'broken';
    return this.#state === 'whole';
  }

  add(piece: string): void {
    this.#text += piece;
    for (let at = 0; at < piece.length && this.#state !== 'broken'; at++) this.#read(piece[at]!);
  }

  #read(character: string): void {
    if (this.#state !== 'open') {
      if (!' \t\r\n'.includes(character)) this.#state = 'broken';
    } else if (this.#escaped) this.#escaped = false;
    else if (character === '"') this.#inString = !this.#inString;
    else if (this.#inString) this.#escaped = character === '\\';
    else if (character === '{') this.#depth++;
    else if (character === '}' && --this.#depth <= 0) this.#state = 'closed';
  }
}
