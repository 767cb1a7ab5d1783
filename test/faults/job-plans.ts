// A task as data: a tree of steps, questions, sleeps, child calls, jobs and sub-agents.

export interface Work {
  kind: 'step' | 'ask' | 'sleep' | 'call' | 'job' | 'agent';
  /** Given by `named`. */
  name: string;
  effect?: 'read' | 'idempotent' | 'write';
  /** The last two throw a plain error, the first time, after the effect or before it. */
  does?: 'works' | 'refuses' | 'loses its answer' | 'never arrives';
  /** How many turns of the event loop it takes. */
  turns?: number;
  undo?: 'none' | 'works' | 'fails' | 'calls' | 'asks';
  once?: boolean;
  reconcile?: boolean;
  state?: boolean;
  approval?: boolean;
  budget?: boolean;
  background?: boolean;
  body?: Part[];
}

/** A job runs the branches side by side. A sub-agent makes all their calls in one reply. */
export type Part = Work | { branches: Part[][] };

type Settings = Omit<Work, 'kind' | 'name' | 'body'>;

export const step = (settings?: Settings): Work => ({ kind: 'step', name: '', ...settings });
export const call = (settings?: Settings): Work => ({ kind: 'call', name: '', ...settings });
export const ask: Work = { kind: 'ask', name: '', effect: 'read' };
export const sleep: Work = { kind: 'sleep', name: '', effect: 'read' };
export const together = (...branches: Part[][]): Part => ({ branches });
export const job = (settings: Settings, ...body: Part[]): Work => ({
  kind: 'job',
  name: '',
  ...settings,
  body,
});
export const agent = (settings: Settings, ...body: Part[]): Work => ({
  ...job(settings, ...body),
  kind: 'agent',
});

export function childrenIn(parts: Part[] = []): Work[] {
  return parts.flatMap((part) => ('branches' in part ? childrenIn(part.branches.flat()) : part));
}

/** The work itself, and all that is under it. */
export function allOf(work: Work): Work[] {
  return [work, ...childrenIn(work.body).flatMap(allOf)];
}

export const hasUndo = ({ undo = 'none' }: Work): boolean => undo !== 'none';

/** A copy in which each piece of work has a name of its own. */
export function named(plan: Work): Work {
  const copy: Work = JSON.parse(JSON.stringify(plan));
  for (const [index, work] of allOf(copy).entries()) {
    work.name = `${work.kind}${index}`;
    // What a sub-agent has done is up to its model, so no undo could be written for it.
    if (allOf(work).some(({ kind }) => kind === 'agent')) delete work.undo;
    if (work.effect === 'read') delete work.once;
    if (work.background) delete work.state;
  }
  return copy;
}
