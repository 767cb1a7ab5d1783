import { readFileSync } from 'node:fs';
import { Transform } from 'class-transformer';
import { IsNumber, IsString } from 'class-validator';
import * as decotool from 'decotool';
import type { Agent, Approval, StoredRecord, ToolManager } from 'decotool';
import { onTestFinished, vi } from 'vitest';
import { codeOf } from '../manager/kit.js';
import { openScene, SCENES } from './fixtures/scenes.js';
import { newWorld, SCOPE } from './fixtures/shop.js';

export { HOUR, SCOPE, TASK } from './fixtures/shop.js';

interface Frozen {
  at: string;
  /** What had been done outside the store, and every request that a person had been shown. */
  seen: { effects: string[]; keys: object; shown: Approval[] };
  stores: Record<string, StoredRecord[]>;
}

/** Today's package, a minute after an earlier version left a scene of `fixtures/scenes.js`. */
export async function reopen(scene: string) {
  const file = new URL(
    `fixtures/${SCENES[scene].folder ?? '0.2.0'}/${scene}.json`,
    import.meta.url,
  );
  const { at, seen, stores }: Frozen = JSON.parse(readFileSync(file, 'utf8'));
  vi.setSystemTime(Date.parse(at) + 60_000);
  onTestFinished(() => void vi.useRealTimers());

  const filled = new Map<string, decotool.Store>();
  for (const [name, records] of Object.entries(stores)) {
    filled.set(name, new decotool.MemoryStore());
    await filled.get(name)!.write(records, []);
  }
  const world = newWorld({ effects: seen.effects, keys: seen.keys });
  const shop: { tools: ToolManager; mail: ToolManager; agent: Agent } = await openScene(
    { ...decotool, Transform, IsNumber, IsString },
    scene,
    (name: string) => filled.get(name),
    world,
  );
  const shown = seen.shown.map((one) => ({ ...one, expiresAt: new Date(one.expiresAt) }));
  return {
    ...shop,
    world,
    stores: [...filled.values()],
    effects: seen.effects,
    shown,
    /** The id of the last request that the release showed. */
    id: shown.at(-1)?.id ?? '',
    approve: (id: string, args?: object) => shop.tools.decide(id, { approve: true, args }),
    codeOfCall: async (name: string, args = {}, scope: object = SCOPE) =>
      codeOf(await shop.tools.call(name, args, scope)),
  };
}

export function wait(ms: number): void {
  vi.setSystemTime(Date.now() + ms);
}
