import { writeNote } from '../output.js';

const BAR_WIDTH = 24;
const CLEAR_LINE = '\r\u001b[K';

/** Shows how far a run is, on stderr: a bar in a terminal, and elsewhere a line for each trial. */
export class Progress {
  readonly #total: number;
  readonly #startedAt = Date.now();
  readonly #drawn = process.stderr.isTTY && process.env['TERM'] !== 'dumb';
  #done = 0;
  #passed = 0;

  constructor(total: number) {
    this.#total = total;
    if (this.#drawn) this.#draw();
  }

  add(task: string, passed: boolean): void {
    this.#done++;
    if (passed) this.#passed++;
    if (this.#drawn) this.#draw();
    else writeNote(`[${this.#done}/${this.#total}] ${passed ? 'pass' : 'FAIL'} ${task}`);
  }

  end(): void {
    if (this.#drawn) process.stderr.write(CLEAR_LINE);
  }

  #draw(): void {
    const share = this.#done / this.#total;
    const bar = '█'.repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
    const seconds = Math.round(((Date.now() - this.#startedAt) / 1000) * (1 / share - 1));
    const left = seconds < 100 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
    const line = `${bar} ${this.#done}/${this.#total} · ${this.#passed} passed${share > 0 ? ` · about ${left} left` : ''}`;
    process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || Infinity) - 1));
  }
}
