const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export function duration(ms: number): string {
  if (ms < 10) return `${Number(ms.toFixed(1))} ms`;
  const [unit, size] = UNITS.find(([name, each]) => ms >= (name === 's' ? each : 2 * each)) ?? [];
  return size ? `${Number((ms / size).toFixed(2))} ${unit}` : `${Math.round(ms)} ms`;
}

export function clock(epochMs: number): string {
  return new Date(epochMs).toLocaleTimeString([], { hourCycle: 'h23' });
}

export function dateAndTime(epochMs: number): string {
  return new Date(epochMs).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
