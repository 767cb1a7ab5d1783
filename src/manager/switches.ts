// Switching tools off and on. pipeline/disabled.ts obeys the switches.
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { OBEYED_WITHIN_MS, storingSwitches, SWITCHES, type Switch } from '../effects/switches.js';
import { waiterOf, waking } from '../jobs/due.js';
import { openJobs, workOf } from '../jobs/job-records.js';
import type { Runtime } from '../pipeline/call.js';
import { withLock } from '../store/locks.js';
import { saveOrThrow } from '../store/save.js';
import type { RecordChange } from '../store/store.js';
import { managersOf } from './owners.js';

/** Who turns a switch, and why. Both are for staff, and neither reaches a model. */
export interface SwitchOptions {
  by?: string | undefined;
  reason?: string | undefined;
}

/** A tool that is switched off. */
export interface DisabledTool {
  tool: string;
  disabledAt: Date;
  by?: string;
  reason?: string;
}

export async function disabledTools({ switches }: Runtime): Promise<DisabledTool[]> {
  return (await switches.read()).map(({ tool, at, by, reason }) => ({
    tool,
    disabledAt: new Date(at),
    ...(by && { by }),
    ...(reason && { reason }),
  }));
}

export async function disable(
  runtime: Runtime,
  names: readonly string[],
  options: SwitchOptions,
): Promise<void> {
  checkInput(names, options, 'disable');
  for (const name of names) requireTool(runtime, name, 'disable');
  const { by, reason } = options;
  await change(runtime, 'disabled', options, async (before) => {
    const added = [...new Set(names)]
      .filter((name) => !before.some(({ tool }) => tool === name))
      .map((tool) => ({ tool, at: Date.now(), by, reason }));
    return { after: [...before, ...added], more: [] };
  });
}

export async function enable(
  runtime: Runtime,
  names: readonly string[],
  options: SwitchOptions,
): Promise<void> {
  checkInput(names, options, 'enable');
  await change(runtime, 'enabled', options, async (before) => {
    // The switch of a tool that has been removed can still be cleared.
    for (const name of names)
      if (!before.some(({ tool }) => tool === name)) requireTool(runtime, name, 'enable');
    const after = before.filter(({ tool }) => !names.includes(tool));
    return { after, more: await wakingHeldJobs(runtime, names) };
  });
}

async function change(
  { store, switches, audit }: Runtime,
  event: 'disabled' | 'enabled',
  { by, reason }: SwitchOptions,
  make: (before: readonly Switch[]) => Promise<{ after: Switch[]; more: RecordChange[] }>,
): Promise<void> {
  await withLock(store, SWITCHES, async (lease) => {
    const before = await switches.read();
    const { after, more } = await make(before);
    const turned = [...before, ...after].filter(
      (one) => before.includes(one) !== after.includes(one),
    );
    if (turned.length === 0) return;
    const entries = turned.flatMap(({ tool }) => audit.recording({ event, tool, by, reason }));
    await saveOrThrow(store, [storingSwitches(after), ...entries, ...more], [lease]);
    switches.set(after);
  });
}

/** Each is woken twice: now, and when every replica's worker has heard of the change. */
async function wakingHeldJobs(
  { store }: Runtime,
  names: readonly string[],
): Promise<RecordChange[]> {
  const held = (await openJobs(store)).filter(
    ({ outcome, phase, tool }) => outcome?.forKey || (phase !== 'waiting' && names.includes(tool)),
  );
  return held.flatMap((job) =>
    [workOf(job) ?? waiterOf(job)].flatMap((work) => [
      ...waking(work),
      ...waking(work, Date.now() + OBEYED_WITHIN_MS),
    ]),
  );
}

function requireTool(runtime: Runtime, name: string, where: string): void {
  if (!managersOf(runtime).some(({ registry }) => registry.get(name)))
    runtime.registry.require(name, where);
}

function checkInput(names: readonly unknown[], options: SwitchOptions, where: string): void {
  if (names.some((name) => typeof name !== 'string'))
    throw new ConfigError(`${where}: pass the tools' names, such as ['issue_refund'].`);
  checkOptions(options, ['by', 'reason'], where);
  for (const [name, value] of Object.entries(options))
    if (value !== undefined && typeof value !== 'string')
      throw new ConfigError(`${where}: \`${name}\` must be a string.`);
}
