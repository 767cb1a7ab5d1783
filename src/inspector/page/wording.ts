import type { Caller, CallView } from './protocol.js';

export function duration(ms: number): string {
  if (ms < 10) return `${Number(ms.toFixed(1))} ms`;
  return ms < 1000 ? `${Math.round(ms)} ms` : `${Number((ms / 1000).toFixed(2))} s`;
}

export function clock(epochMs: number): string {
  return new Date(epochMs).toLocaleTimeString([], { hourCycle: 'h23' });
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function who({ session, user, tenant, roles }: Caller): string {
  const name = [tenant, user || 'anonymous'].filter(Boolean).join('/');
  return `${name}${roles.length > 0 ? ` (${roles.join(', ')})` : ''} · ${session}`;
}

/** A call's status in a word, and the class that colours it. */
export function verdict({ outcome }: CallView): { label: string; tone: string } {
  if (!outcome) return { label: 'Running', tone: 'busy' };
  if (outcome.success) return { label: 'OK', tone: 'good' };
  return { label: outcome.code, tone: outcome.code === 'APPROVAL_REQUIRED' ? 'wait' : 'bad' };
}
