import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  chownSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { query } from './postgres-server.js';
import { codeOf, Replica } from './replica.js';
import { paidOrders, useShops } from './shop.js';

const PATIENTLY = { timeout: 60_000 };
/** A label that won't fit into the pages a database already has, even compressed. */
const BULKY = { label: randomBytes(300_000).toString('base64') };

const { newShop, postgres } = useShops();

test.for(['fast', 'immediate'] as const)(
  'when Postgres restarts under load (%s), calls fail cleanly, then recover, and no commit is lost',
  async (mode) => {
    const shop = { ...(await newShop('Postgres')), leaseMs: 3000 };
    // Commits must reach the disk even where the server's own setting says that they needn't.
    const name = new URL(shop.database).pathname.slice(1);
    await query(shop.database, `ALTER DATABASE ${name} SET synchronous_commit = off`);
    const replicas = await Replica.startTogether(4, shop);
    const acknowledged = replicas.map((): string[] => []);
    const failures = replicas.map((): string[] => []);
    const scopeOf = (index: number): { session: string } => ({ session: `${index % 2}` });
    let loading = true;
    const load = Promise.all(
      replicas.map(async (replica, index) => {
        for (let round = 0; loading; round++) {
          const label = `${index}.${round}`;
          const result = await replica.call('count', { label }, scopeOf(index));
          await replica.call('refund', { order: `ORD-${round}` }, scopeOf(index));
          if (result.success) acknowledged[index]!.push(label);
          else await sleep(20, failures[index]!.push(result.error.code));
        }
      }),
    );
    const allGain = async (lists: string[][], more: number): Promise<void> => {
      const goals = lists.map((list) => list.length + more);
      const reached = (): boolean => lists.every((list, index) => list.length >= goals[index]!);
      await expect.poll(reached, PATIENTLY).toBe(true);
    };

    await allGain(acknowledged, 20);
    await postgres().halt(mode);
    await allGain(failures, 3).finally(() => postgres().boot());
    await allGain(acknowledged, 20);
    loading = false;
    await load;

    expect(['STATE_ERROR', 'OUTCOME_UNKNOWN']).toEqual(expect.arrayContaining(failures.flat()));
    for (const [index, replica] of replicas.entries()) {
      const { count, labels } = await replica.counted(scopeOf(index));
      expect(labels).toEqual(expect.arrayContaining(acknowledged[index]!));
      expect(new Set(labels).size).toBe(count);
    }
    expect(paidOrders(shop)).toEqual([...new Set(paidOrders(shop))]);
  },
);

test('when Postgres turns read-only, a refund fails before it pays', async () => {
  const shop = await newShop('Postgres');
  await (await Replica.start(shop)).call('count', { label: 'earlier' });
  const readOnly = `${shop.database}?options=-c%20default_transaction_read_only%3Don`;
  const replica = await Replica.start({ ...shop, database: readOnly });
  const result = await replica.call('refund', { order: 'ORD-1' });
  expect(codeOf(result)).toBe('STATE_ERROR');
  expect(result.content).toContain('The store is read-only');
  expect((await replica.ask('errors')).join()).toContain('read-only transaction');
  expect(paidOrders(shop)).toEqual([]);
  expect((await (await Replica.start(shop)).counted()).labels).toEqual(['earlier']);
});

/** A real, small disk. */
class Disk {
  readonly folder = mkdtempSync(join(tmpdir(), 'decotool-disk-'));

  constructor() {
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=24m', 'tmpfs', this.folder]);
    onTestFinished(() => {
      execFileSync('umount', ['--lazy', this.folder]);
      rmdirSync(this.folder);
    });
  }

  /** Gives a function that makes room again. */
  fill(): () => void {
    const filler = join(this.folder, 'filler');
    expect(() => writeFileSync(filler, Buffer.alloc(25 * 1024 * 1024))).toThrow('ENOSPC');
    return () => rmSync(filler);
  }

  /** Gives a function that makes it writable again. */
  protect(): () => void {
    execFileSync('mount', ['-o', 'remount,ro', this.folder]);
    return () => execFileSync('mount', ['-o', 'remount,rw', this.folder]);
  }
}

const mayMount = spawnSync('unshare', ['--mount', 'true']).status === 0;

describe.runIf(mayMount)('with the right to mount a disk', () => {
  async function expectSaveToFailUntilThereIsRoom(replica: Replica, disk: Disk): Promise<void> {
    await replica.call('count', { label: 'earlier' });
    const makeRoom = disk.fill();
    expect(codeOf(await replica.call('count', BULKY))).toMatch(/STATE_ERROR|OUTCOME_UNKNOWN/);
    expect((await replica.ask('errors')).join()).toMatch(/disk is full|No space left/);
    makeRoom();
    await replica.call('count', { label: 'later' });
    expect((await replica.counted()).labels).toEqual(['earlier', 'later']);
  }

  test('a full disk fails an SQLite save clearly, and what was saved stays whole', async () => {
    const disk = new Disk();
    const shop = { ...(await newShop('SQLite')), database: join(disk.folder, 'shop.db') };
    await expectSaveToFailUntilThereIsRoom(await Replica.start({ ...shop, leaseMs: 2000 }), disk);
  });

  test('a full disk fails a Postgres save clearly, and what was saved stays whole', async () => {
    const disk = new Disk();
    const owner = postgres().user!;
    chownSync(disk.folder, owner.uid, owner.gid);
    const admin = postgres().url('postgres');
    await query(admin, `CREATE TABLESPACE small LOCATION '${disk.folder}'`);
    await query(admin, 'CREATE DATABASE cramped TABLESPACE small');
    onTestFinished(async () => {
      await query(admin, 'DROP DATABASE cramped WITH (FORCE)');
    });
    const shop = { ...(await newShop('SQLite')), database: postgres().url('cramped') };
    await expectSaveToFailUntilThereIsRoom(await Replica.start(shop), disk);
  });

  test('a read-only disk fails SQLite clearly, before any effect, and the file stays whole', async () => {
    const disk = new Disk();
    const shop = { ...(await newShop('SQLite')), database: join(disk.folder, 'shop.db') };
    const first = await Replica.start(shop);
    await first.call('count', { label: 'earlier' });
    await first.kill();

    const unprotect = disk.protect();
    const replica = await Replica.start(shop);
    expect(codeOf(await replica.call('refund', { order: 'ORD-1' }))).toBe('STATE_ERROR');
    expect((await replica.ask('errors')).join()).toContain('readonly database');
    await replica.kill();
    const fresh = Replica.start({ ...shop, database: join(disk.folder, 'new.db') });
    await expect(fresh).rejects.toThrow(/ConfigError.*can't be opened/);

    unprotect();
    expect(paidOrders(shop)).toEqual([]);
    expect((await (await Replica.start(shop)).counted()).labels).toEqual(['earlier']);
  });

  test.for([
    ['full', 'fill', /ENOSPC|no space/i],
    ['read-only', 'protect', /EROFS|read-only/i],
  ] as const)(
    'a %s disk fails saveState clearly, and leaves the earlier file whole',
    async ([, spoil, reason]) => {
      const disk = new Disk();
      const file = join(disk.folder, 'state.json');
      const replica = await Replica.start(await newShop('SQLite'));
      await replica.call('count', { label: 'earlier' });
      await replica.ask('saveState', file);
      const earlier = readFileSync(file, 'utf8');
      await replica.call('count', BULKY);

      const mend = disk[spoil]();
      const failure = await replica.ask('saveState', file).catch(String);
      mend();
      expect(failure).toMatch(reason);
      expect(failure).toContain(file);
      expect(readFileSync(file, 'utf8')).toBe(earlier);
      expect(readdirSync(disk.folder)).toEqual(['state.json']);
    },
  );
});
