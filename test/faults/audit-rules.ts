// What the audit log must say once the work is over, whatever went wrong on the way.
import { createWorker, type AuditEntry, type ToolManager } from 'decotool';
import type { Ledger } from './job-ledger.js';
import { allOf, childrenIn, type Work } from './job-plans.js';

/** Has a worker deliver what is left, and returns the log, oldest first, with the entries that `onEntry` never got. */
export async function readLog(tools: ToolManager, heard: ReadonlySet<string>) {
  const entries = (await tools.audit({ limit: Infinity })).toReversed();
  if (entries.some(({ id }) => !heard.has(id))) await createWorker({ tools }).runDue();
  return { entries, unheard: entries.filter(({ id }) => !heard.has(id)) };
}

/** Where the entries of one tool in one session are at odds with whether it has had its effect. */
export function faultsIn(entries: AuditEntry[], runs: number, needsApproval: boolean): string[] {
  const story = entries.map(({ event }) => event);
  const count = (event: string) => story.filter((one) => one === event).length;
  const hasClaim = entries.some(({ event, happened }) => event === 'succeeded' || happened);
  const rules = {
    'an effect has no entry': count('started') < runs,
    'it claims an effect that never was': runs === 0 && hasClaim,
    'it succeeded too often': count('succeeded') > Math.max(runs, count('started')),
    'it says that every start had no effect': runs > 0 && count('failed') >= count('started'),
    'a start has no approval':
      needsApproval && runs > 0 && !/requested.*approved,started/.test(story.join()),
  };
  return Object.entries(rules).flatMap(([fault, is]) => (is ? `${fault}: ${story.join()}` : []));
}

/** The same for each call of a plan, and for what its jobs have undone. */
export function faultsInPlan(entries: AuditEntry[], ledger: Ledger, plan: Work, order: string) {
  const own = entries.filter(({ session }) => session.split('/')[0] === order);
  const parents = allOf(plan).filter(({ body }) => body);
  return allOf(plan).flatMap((work) => {
    const { kind, name, effect, approval } = work;
    const about = own.filter(({ tool, step }) => (step ?? tool) === name);
    const runs = ledger.effects.filter((one) => one.order === order && one.name === name).length;
    const job = parents.find(({ body }) => childrenIn(body).includes(work));
    const has = (event: string, tool = name) =>
      own.filter((one) => one.event === event && (one.step ?? one.tool) === tool).length;
    const faults = [
      kind === 'call' &&
        effect !== 'read' &&
        faultsIn(
          about.filter(({ step }) => !step),
          runs,
          !!approval,
        ),
      kind === 'step' &&
        runs > 0 &&
        !has('started', job!.name) &&
        'a step ran in a job with no entry',
      kind === 'job' && has('succeeded') && !ledger.hasRun(order, work) && 'it did nothing',
      has('undone') !== Number(ledger.hasUndone(order, name)) && `undone ${has('undone')} times`,
    ];
    return faults
      .flat()
      .flatMap((fault) => (fault ? `${order}: the log of ${name}: ${fault}` : []));
  });
}
