const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const INTEGER = /^(-?\d+)(?:\.0+)?$/;

/** Whether a number lost digits of the integer that it was parsed from. */
export function wasRounded(literal: string, value: number): boolean {
  if (Number.isSafeInteger(value) || !Number.isFinite(value)) return false;
  const digits = INTEGER.exec(literal)?.[1];
  return digits !== undefined && String(value) !== digits && BigInt(digits) !== BigInt(value);
}

/** What `JSON.parse` forgets: how the numbers were written. It is made only when a number is in doubt. */
export class NumberLiterals {
  /** Integers that lost digits. */
  readonly rounded = new Set<number>();
  /** Numbers that print differently from how they were written, such as `1.0`. */
  readonly respelled = new Set<number>();

  constructor(json: string | undefined) {
    if (json !== undefined) this.add(json);
  }

  add(json: string): void {
    for (const [literal] of json.matchAll(STRING_OR_NUMBER)) {
      if (literal.startsWith('"')) continue;
      const value = Number(literal);
      if (String(value) !== literal) this.respelled.add(value);
      if (wasRounded(literal, value)) this.rounded.add(value);
    }
  }
}
