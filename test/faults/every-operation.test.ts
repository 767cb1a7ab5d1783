// Each store operation of a run fails, loses its answer, or is where the process dies.
import { SqliteStore } from 'decotool/sqlite';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { codeOf } from '../manager/kit.js';
import { faultsIn, readLog } from './audit-rules.js';
import { FAULTS, faultyStore, type Fault } from './faulty-store.js';
import {
  LIMIT,
  PaymentWorld,
  REPLICAS,
  SCOPE,
  type Features,
  type Replica,
} from './payment-world.js';

const both = [false, true];
const COMBINATIONS: Features[] = (['read', 'idempotent', 'write'] as const).flatMap((effect) =>
  both.flatMap((state) =>
    both.flatMap((once) =>
      both.flatMap((approval) =>
        both.map((middleware) => ({ effect, state, once, approval, middleware })),
      ),
    ),
  ),
);
const GUARDED: Features[] = COMBINATIONS.filter(
  ({ effect, state, middleware }) =>
    effect === 'write' || (effect === 'idempotent' && state && middleware),
).flatMap((features) =>
  (features.approval
    ? (['as asked', 'edited', 'price changes', 'over budget'] as const)
    : (['as asked', 'over budget'] as const)
  ).map((guarded) => ({ ...features, guarded })),
);

/** Unlike the memory store, SQLite reads records with their lock and releases locks with a commit. */
const ON_SQLITE = GUARDED.filter(
  ({ state, middleware, guarded }) => state && !middleware && guarded === 'as asked',
).map((features) => ({ ...features, sqlite: true }));

async function tryWith(features: Features, fault?: Fault, replica: Replica = 'same') {
  const sqlite =
    'sqlite' in features ? new SqliteStore(':memory:', { leaseMs: 600_000 }) : undefined;
  if (sqlite) onTestFinished(() => sqlite.close());
  const world = new PaymentWorld(features, sqlite);
  const observer = (await world.start(world.store)).tools;
  const spentBefore = features.guarded === 'over budget' ? 70 : 0;
  if (spentBefore) await observer.call('spend', { cents: spentBefore }, SCOPE);

  // The first operation is the manager's look at the store, before any run.
  const first = faultyStore(world.store, fault);
  const running = world.converse(await world.start(first.store, 'same', () => first.dead));
  const run =
    (await Promise.race([running, first.died])) ??
    (await world.converse(await world.start(world.store, replica), replica));
  const { ledger, reports } = world;
  const result = run.results[0]!;
  const repeatable = features.effect !== 'write' && !features.once;

  expect(run.status).not.toBe('paused');
  expect(await observer.pendingApprovals(), 'no approval outlives the run').toEqual([]);
  // A replica that has dropped `once` has said that running again is safe.
  const mayRepeat =
    first.dead && (repeatable || (replica === 'no key' && features.effect !== 'write'));
  expect(ledger.length, 'nothing ran twice').toBeLessThanOrEqual(mayRepeat ? 2 : 1);
  for (const { result: told, paid } of reports) {
    if (paid > 0)
      expect(['ok', 'OUTCOME_UNKNOWN', 'ALREADY_DONE'], 'what ran is not denied').toContain(
        codeOf(told),
      );
    else expect(codeOf(told), 'what did not run is no success').not.toMatch(/ok|ALREADY_DONE/);
    if (features.middleware) expect(told.content).not.toContain('4111');
  }
  if (features.state) {
    const { count = 0 } = ((await observer.exportState(SCOPE)).states.pay ?? {}) as {
      count?: number;
    };
    expect(count, 'state changes once').toBeLessThanOrEqual(Math.min(ledger.length, 1));
    // Reconciling finds the payment, but its attempt's state is gone.
    if (result.success && !(features.guarded && first.dead)) expect(count).toBe(1);
    if (count === 1) expect(codeOf(result), 'a commit is known').toMatch(/ok|ALREADY_DONE/);
  }
  if (features.guarded && (features.approval || spentBefore)) {
    for (const { price, cents } of ledger) {
      expect(world.approvedPrices, 'nothing ran on a stale preview').toContain(price);
      expect(cents).toBe(features.guarded === 'edited' ? 40 : 60);
    }
  }

  // Only a death straight after the write that starts a call can leave it in doubt for nothing.
  const operation = first.operations[fault?.at ?? -1] ?? '';
  const inDoubt = fault?.kind === 'dies after it' && /^write .*(claim|decision)/.test(operation);
  if (ledger.length === 0 && !inDoubt) {
    expect(await observer.unknownOutcomes(), 'no key is used up').toEqual([]);
    const rest = await observer.call('spend', { cents: LIMIT - spentBefore }, SCOPE);
    expect(codeOf(rest), 'no budget is used up').toBe('ok');
  } else if (ledger.length > 0 && features.guarded) {
    const more = await observer.call('spend', { cents: LIMIT - ledger[0]!.cents + 1 }, SCOPE);
    expect(codeOf(more), 'what ran is charged').toBe('APPROVAL_REQUIRED');
    await observer.reconcile();
    expect(await observer.unknownOutcomes(), 'no paid key is left for a person').toEqual([]);
  }
  if (!first.dead) {
    if (ledger.length > 0) expect(codeOf(result), 'one fault strands no call').toBe('ok');
    if (world.approvedPrices.length > 0) expect(ledger, 'an approval is not lost').toHaveLength(1);
  }
  if (features.audit && features.effect !== 'read') {
    const { entries, unheard } = await readLog(observer, world.heard);
    const own = entries.filter(({ tool }) => tool === 'pay');
    expect([...faultsIn(own, ledger.length, features.approval), ...unheard]).toEqual([]);
    if (!first.dead && ledger.length > 0) expect(own.at(-1)!.event).toBe('succeeded');
  }
  return { operations: first.operations, ledger };
}

test.each(
  [...COMBINATIONS, ...GUARDED, ...ON_SQLITE]
    .map((features, index): Features => (index % 3 === 2 ? { ...features, audit: true } : features))
    .map((features, seed) => [JSON.stringify(features), features, seed] as const),
)(
  'a payment with %s is told truly, whichever operation goes wrong',
  async (_name, features, seed) => {
    const { operations, ledger } = await tryWith(features);
    expect(ledger).toHaveLength(1);
    const others = fc.sample(fc.constantFrom(...REPLICAS.slice(1)), {
      seed,
      numRuns: operations.length * FAULTS.length,
    });
    const tries = [...operations.keys()].slice(1).flatMap((at) =>
      FAULTS.flatMap((kind) =>
        (kind.startsWith('dies') ? (['same', others.pop()!] as const) : (['same'] as const)).map(
          (replica) =>
            tryWith(features, { at, kind }, replica).catch((cause: Error) => {
              throw new Error(
                `Operation ${at}, ${operations[at]}, ${kind} (replica: ${replica}): ${cause.message}`,
                { cause },
              );
            }),
        ),
      ),
    );
    await Promise.all(tries);
  },
);
