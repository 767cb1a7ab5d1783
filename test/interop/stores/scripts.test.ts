// A script's process is killed at a random moment, and another process finishes the script.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEED, upTo } from './fleet.js';
import { ENGINES, paidOrders, useShops } from './shop.js';

const KILLS = Number(process.env.SOAK_KILLS ?? 1);
/** A process that isn't killed has a few more moments than this. */
const MOMENTS = 400;
const ORDERS = Array.from({ length: 50 }, (_, order) => order);

const { newShop } = useShops();

function runScript(settings: object) {
  const program = join(import.meta.dirname, 'fixtures/script.js');
  return promisify(execFile)(process.execPath, [program, JSON.stringify(settings)]);
}

const drawn = fc.sample(upTo(MOMENTS), { seed: SEED, numRuns: KILLS * ENGINES.length });

test.for(drawn.map((moment, index) => [ENGINES[index % ENGINES.length]!, moment + 1] as const))(
  'on %s, a script with 5 approvals that is killed at moment %i pays each of 50 orders once',
  async ([engine, diesAt]) => {
    const shop = await newShop(engine);
    await expect(runScript({ ...shop, diesAt })).rejects.toMatchObject({ signal: 'SIGKILL' });
    const { data, approved } = JSON.parse((await runScript(shop)).stdout);
    expect(data).toEqual({ value: ORDERS, logs: [] });
    expect(paidOrders(shop)).toEqual(ORDERS.map(String).sort());
    expect(approved.sort()).toEqual([0, 10, 20, 30, 40]);
  },
);
