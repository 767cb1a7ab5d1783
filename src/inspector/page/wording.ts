import type { Caller, CallView } from './protocol.js';

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;
const LONGEST_LINE = 200;
const WAITS = ['APPROVAL_REQUIRED', 'INPUT_REQUIRED', 'IN_PROGRESS'];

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

export function who({ session, user, tenant, roles }: Caller): string {
  const name = [tenant, user || 'anonymous'].filter(Boolean).join('/');
  return `${name}${roles.length > 0 ? ` (${roles.join(', ')})` : ''} · ${session}`;
}

/** The start of a text, for a place that has one line. */
export function oneLine(text: string): string {
  return text
    .slice(0, 4 * LONGEST_LINE)
    .replace(/\s+/g, ' ')
    .slice(0, LONGEST_LINE);
}

export function titleOf({ tool, step, jobAction }: CallView): string {
  if (jobAction) return `${tool} · ${jobAction}`;
  return step ? `Step ${step.number} · ${tool}` : tool;
}

/** A call's status in a word, and the class that colours it. */
export function verdict({ outcome, step }: CallView): { label: string; tone: string } {
  if (!outcome) return { label: 'Running', tone: 'busy' };
  if (outcome.success)
    return step ? { label: 'Replied', tone: 'busy' } : { label: 'OK', tone: 'good' };
  return { label: outcome.code, tone: WAITS.includes(outcome.code) ? 'wait' : 'bad' };
}
