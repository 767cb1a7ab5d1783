import { createInterface, type Interface } from 'node:readline';
import { Writable } from 'node:stream';
import { printable } from '../../core/text.js';
import { LineQueue, type Input } from './input.js';
import { Keys, withLineBreaks } from './keys.js';

/**
 * A line editor that stays open for the whole chat. What is typed during a turn is hidden and
 * kept for the next message, so it can neither garble the reply nor answer an approval unseen.
 */
export class KeyboardInput implements Input {
  readonly interactive = true;
  readonly #editor: Interface;
  readonly #messages = new LineQueue();
  #answers: LineQueue | undefined;
  #draft = '';
  #visible = false;
  #closed = false;

  constructor() {
    const output = new Writable({
      write: (chunk: Buffer, _encoding, done) => {
        if (this.#visible) process.stderr.write(chunk);
        done();
      },
    });
    Object.defineProperty(output, 'columns', { get: () => process.stderr.columns });
    const keys = new Keys();
    this.#editor = createInterface({
      input: keys,
      output,
      terminal: true,
      historySize: 200,
    });
    this.#editor.on('line', (line) => {
      this.#visible = false;
      (this.#answers ?? this.#messages).push(withLineBreaks(line));
      this.#answers = undefined;
    });
    this.#editor.on('SIGINT', () => {
      if (this.#visible && !this.#answers && this.#editor.line) this.#clearLine();
      else process.emit('SIGINT');
    });
    this.#editor.on('SIGTSTP', () => {
      keys.suspend();
      this.#editor.prompt(true);
    });
    this.#editor.on('close', () => {
      this.#closed = true;
      this.#messages.end();
      this.#answers?.end();
    });
  }

  async message(prompt: string, signal: AbortSignal): Promise<string | undefined> {
    if (this.#messages.isEmpty) return this.#read(prompt, this.#messages, signal);
    const line = await this.#messages.take();
    process.stderr.write(`${prompt}${printable(line ?? '')}\n`);
    return line;
  }

  async answer(prompt: string, signal: AbortSignal): Promise<string | undefined> {
    this.#answers = new LineQueue();
    try {
      return await this.#read(prompt, this.#answers, signal);
    } finally {
      this.#answers = undefined;
    }
  }

  close(): void {
    this.#editor.close();
  }

  async #read(prompt: string, queue: LineQueue, signal?: AbortSignal): Promise<string | undefined> {
    if (this.#closed) return undefined;
    this.#draft += this.#clearLine();
    this.#visible = true;
    this.#editor.setPrompt(prompt);
    this.#editor.prompt();
    if (queue === this.#messages) {
      this.#editor.write(this.#draft);
      this.#draft = '';
    }
    const line = await queue.take(signal);
    this.#visible = false;
    if (line === undefined) {
      process.stderr.write('\n');
      const typed = this.#closed ? '' : this.#clearLine();
      if (queue === this.#messages) this.#draft = typed;
    }
    return line;
  }

  /** Empties the line being edited, and gives what it held. */
  #clearLine(): string {
    const { line } = this.#editor;
    if (line === '') return line;
    this.#editor.write(null, { ctrl: true, name: 'e' });
    this.#editor.write(null, { ctrl: true, name: 'u' });
    return line;
  }
}
