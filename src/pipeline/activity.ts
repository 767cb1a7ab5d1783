/** The work that started before a close was asked for, or the work that started since. */
export interface Generation {
  running: number;
  onIdle: (() => void) | undefined;
}

/** Counts a manager's work under way, so that closing can wait for it. */
export class Activity {
  #current: Generation = { running: 0, onIdle: undefined };
  /** Once set, no new call starts. */
  closed = false;
  /** Set as soon as a close is asked for. */
  isClosing = false;

  begin(): Generation {
    this.#current.running++;
    return this.#current;
  }

  end(generation: Generation): void {
    if (--generation.running === 0) generation.onIdle?.();
  }

  async track<T>(work: () => Promise<T>): Promise<T> {
    const generation = this.begin();
    try {
      return await work();
    } finally {
      this.end(generation);
    }
  }

  /** Work under way may still call other tools, so calls are refused only when it has ended. */
  async drain(): Promise<void> {
    this.isClosing = true;
    if (this.#current.running > 0) await this.#endGeneration();
    this.closed = true;
    while (this.#current.running > 0) await this.#endGeneration();
  }

  #endGeneration(): Promise<void> {
    const generation = this.#current;
    this.#current = { running: 0, onIdle: undefined };
    return new Promise((resolve) => (generation.onIdle = resolve));
  }
}
