/** Work that started in one period of a manager's life. */
export interface Shift {
  running: number;
  onIdle: (() => void) | undefined;
}

/** Counts a manager's work under way, so that closing can wait for it. */
export class Activity {
  #shift: Shift = { running: 0, onIdle: undefined };
  /** Once set, no new call starts. */
  closed = false;

  begin(): Shift {
    this.#shift.running++;
    return this.#shift;
  }

  end(shift: Shift): void {
    if (--shift.running === 0) shift.onIdle?.();
  }

  async track<T>(work: () => Promise<T>): Promise<T> {
    const shift = this.begin();
    try {
      return await work();
    } finally {
      this.end(shift);
    }
  }

  /** Work under way may still call other tools, so the door shuts only when it has ended. */
  async drain(): Promise<void> {
    if (this.#shift.running > 0) await this.#endShift();
    this.closed = true;
    if (this.#shift.running > 0) await this.#endShift();
  }

  #endShift(): Promise<void> {
    const shift = this.#shift;
    this.#shift = { running: 0, onIdle: undefined };
    return new Promise((resolve) => (shift.onIdle = resolve));
  }
}
