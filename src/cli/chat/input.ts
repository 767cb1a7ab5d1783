import { fstatSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { decodeText } from '../../core/decode-text.js';

/** Where the user's lines come from. Each method gives `undefined` when no more will come. */
export interface Input {
  /** Whether a person is there, who can be asked again. */
  readonly interactive: boolean;
  /** An abort ends the wait, and what has been typed is kept for the next. */
  message(prompt: string, signal: AbortSignal): Promise<string | undefined>;
  /** The reply to a question. An abort ends the wait. */
  answer(prompt: string, signal: AbortSignal): Promise<string | undefined>;
  close(): void;
}

/** Lines that wait for their reader, or a reader that waits for a line. */
export class LineQueue {
  readonly #lines: string[];
  #ended = false;
  #wake: (() => void) | undefined;

  constructor(lines: string[] = []) {
    this.#lines = lines;
  }

  get isEmpty(): boolean {
    return this.#lines.length === 0;
  }

  push(line: string): void {
    this.#lines.push(line);
    this.#wake?.();
  }

  end(): void {
    this.#ended = true;
    this.#wake?.();
  }

  async take(signal?: AbortSignal): Promise<string | undefined> {
    if (this.isEmpty && !this.#ended && !signal?.aborted) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        signal?.addEventListener('abort', () => resolve(), { once: true });
      });
    }
    return signal?.aborted ? undefined : this.#lines.shift();
  }
}

/** The lines of a pipe, as they come, or of a file. */
export function pipedInput(): Input {
  if (fstatSync(0).isFile()) return fixedInput(decodeText(readFileSync(0), 'stdin').split('\n'));
  const queue = new LineQueue();
  const reader = createInterface({ input: process.stdin, crlfDelay: Infinity });
  reader.on('line', (line) => queue.push(line)).on('close', () => queue.end());
  return inputFrom(queue, () => reader.close());
}

/** With a message on the command line, a pipe is left alone: nobody may ever close it. */
export function noInput(): Input {
  return fixedInput([]);
}

function fixedInput(lines: string[]): Input {
  const queue = new LineQueue(lines);
  queue.end();
  return inputFrom(queue, () => {});
}

function inputFrom(queue: LineQueue, close: () => void): Input {
  return {
    interactive: false,
    message: (_prompt, signal) => queue.take(signal),
    answer: (_prompt, signal) => queue.take(signal),
    close,
  };
}
