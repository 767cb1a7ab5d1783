import { printable } from '../../core/text.js';
import { writeOut } from '../output.js';

const STYLES = { plain: 0, bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 80;
const ERASE_LINE = '\r\u001b[K';
/** Half of a CRLF or of a surrogate pair, whose other half may open the next piece. */
const UNFINISHED = /[\r\ud800-\udbff]$/;

export type Span = readonly [style: keyof typeof STYLES, text: string];

/** The model's words go to stdout, and all else to stderr. No text given to it can steer a terminal. */
export class Screen {
  readonly #animated = process.stderr.isTTY && process.env.TERM !== 'dumb';
  readonly #coloured = this.#animated && !process.env.NO_COLOR;
  #held = '';
  #midLine = false;
  #spinner: NodeJS.Timeout | undefined;
  #label: string | undefined;

  /** Adds to what the model is saying. */
  say(piece: string): void {
    const text = this.#held + piece;
    this.#held = UNFINISHED.exec(text)?.[0] ?? '';
    const ready = printable(text.slice(0, text.length - this.#held.length));
    if (!ready) return;
    this.wait(undefined);
    writeOut(ready);
    this.#midLine = !ready.endsWith('\n');
  }

  /** Ends the model's line, if it is in the middle of one. */
  endSaying(): void {
    this.#held = '';
    if (this.#midLine) writeOut('\n');
    this.#midLine = false;
  }

  line(...spans: Span[]): void {
    this.endSaying();
    process.stderr.write(`${this.#spinner ? ERASE_LINE : ''}${this.paint(...spans)}\n`);
  }

  paint(...spans: Span[]): string {
    const painted = spans.map(([style, text]) =>
      this.#coloured && style !== 'plain'
        ? `\u001b[${STYLES[style]}m${printable(text)}\u001b[0m`
        : printable(text),
    );
    return painted.join('');
  }

  /** Shows a spinner with this label, or with `undefined`, takes it away. */
  wait(label: string | undefined): void {
    this.#label = label;
    if (label !== undefined) {
      this.endSaying();
      let frame = 0;
      if (this.#animated)
        this.#spinner ??= setInterval(() => this.#draw(frame++), FRAME_MS).unref();
    } else if (this.#spinner) {
      clearInterval(this.#spinner);
      this.#spinner = undefined;
      process.stderr.write(ERASE_LINE);
    }
  }

  #draw(frame: number): void {
    const label = (this.#label ?? '').replace(/\s+/g, ' ');
    const text = this.paint(['cyan', FRAMES[frame % FRAMES.length]!], ['dim', ` ${label}`]);
    // With wrapping off, a long label stays on the one line that gets erased.
    process.stderr.write(`${ERASE_LINE}\u001b[?7l${text}\u001b[?7h\r`);
  }
}
