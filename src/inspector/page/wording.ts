import type { Caller, CallView } from './protocol.js';

const LONGEST_LINE = 200;
const WAITS = ['APPROVAL_REQUIRED', 'INPUT_REQUIRED', 'IN_PROGRESS'];

export function who({ session, user, tenant, roles }: Caller): string {
  const name = [tenant, user || 'anonymous'].filter(Boolean).join('/');
  return `${name}${roles.length > 0 ? ` (${roles.join(', ')})` : ''} · ${session}`;
}

/** The items of a list that was typed with commas. */
export function listIn(text: string): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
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
