import { emitKeypressEvents, type Key } from 'node:readline';
import { PassThrough } from 'node:stream';

/** The editor holds one line, so this sign stands in it for a pasted line break. */
const LINE_BREAK = '␤';
const MARK_PASTES = '\u001b[?2004h';
const STOP_MARKING = '\u001b[?2004l';

/** The text that an edited line stands for. */
export function withLineBreaks(line: string): string {
  return line.replaceAll(LINE_BREAK, '\n');
}

/** The terminal's keys, for a line editor. A paste comes as one piece of text, and presses no key. */
export class Keys extends PassThrough {
  #pasted: string | undefined;

  constructor() {
    super();
    emitKeypressEvents(process.stdin);
    process.stdin.on('keypress', (text: string | undefined, key: Key) => this.#onKey(text, key));
    process.stdin.on('end', () => this.end());
  }

  /** The editor calls this as it opens and closes. */
  setRawMode(raw: boolean): void {
    process.stdin.setRawMode(raw);
    if (raw) process.stdin.resume();
    else process.stdin.pause();
    if (process.stderr.isTTY && process.env.TERM !== 'dumb') {
      process.stderr.write(raw ? MARK_PASTES : STOP_MARKING);
    }
  }

  /** Stops until `fg`. As the terminal would, it stops the whole job: `npx` too, if that started it. */
  suspend(): void {
    this.setRawMode(false);
    process.kill(0, 'SIGTSTP');
    this.setRawMode(true);
  }

  #onKey(text: string | undefined, key: Key): void {
    if (key.name === 'paste-start') {
      this.#pasted = '';
    } else if (this.#pasted === undefined || (key.ctrl && key.name === 'c')) {
      // Ctrl-C gets out of a paste whose end was lost.
      this.#pasted = undefined;
      this.emit('keypress', text, key);
    } else if (key.name === 'paste-end') {
      const line = this.#pasted.replace(/\r\n?|[\n\u2028\u2029]/g, LINE_BREAK);
      this.#pasted = undefined;
      this.emit('keypress', line.replace(/[^\P{Cc}\t]/gu, ''), {});
    } else {
      this.#pasted += text ?? '';
    }
  }
}
