// What was written for the release compiles and runs on today's package.
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { CHECKOUT, newFolder, packTarball } from '../package/packed.js';
import { run } from '../package/run.js';
import { RELEASE, released, today } from './release.js';

const TSC = 'node_modules/typescript/bin/tsc';
const VITEST = 'node_modules/vitest/vitest.mjs';
const project = newFolder();

function expectToPass(...args: string[]): string {
  const { status, output } = run(project, process.execPath, ...args);
  expect(status, output).toBe(0);
  return output;
}

/** The release's checkout, with today's packed package in place of its source and its build. */
beforeAll(() => {
  const replaced = ['src', 'dist', 'node_modules'].map((name) => join(RELEASE, name));
  cpSync(RELEASE, project, { recursive: true, filter: (path) => !replaced.includes(path) });
  const unpack = ['-xzf', packTarball(), '--strip-components=1'];
  expect(run(project, 'tar', ...unpack, 'package/dist', 'package/package.json').status).toBe(0);
  symlinkSync(join(CHECKOUT, 'node_modules'), join(project, 'node_modules'));
});

test("the release's example compiles, and passes its own tests", () => {
  expectToPass(TSC, '-p', 'tsconfig.example.json');
  expectToPass(VITEST, 'run', '--project', 'unit', 'test/example');
});

test("the programs in the release's manual compile, run, and print what it says", () => {
  const output = expectToPass(
    VITEST,
    'run',
    '--project',
    'unit',
    '--no-color',
    'test/docs.test.ts',
    '-t',
    'its examples',
  );
  expect(output).toMatch(/Tests +\d\d passed/);
});

test('a store written for the release compiles', () => {
  const source = readFileSync(join(RELEASE, 'src/store/memory-store.ts'), 'utf8')
    .replace(
      /import type \{ Json \} from .*/,
      "type Json = import('decotool').StoredRecord['value'];",
    )
    .replace('  RecordKind,\n', '')
    .replace("'./store.js';", "'decotool';\ntype RecordKind = RecordId['kind'];");
  writeFileSync(join(project, 'store.ts'), source);
  const config = { extends: './tsconfig.json', include: ['store.ts'] };
  writeFileSync(join(project, 'tsconfig.store.json'), JSON.stringify(config));
  expectToPass(TSC, '-p', 'tsconfig.store.json');
});

describe("today's contract passes the release's", () => {
  describe('MemoryStore', () => {
    for (const check of today.storeContract(() => new released.MemoryStore()))
      test(check.name, check.run);
  });

  describe('SqliteStore', () => {
    const leaseMs = 2000;
    let file = '';
    const connect = () => new released.SqliteStore(file, { leaseMs });
    const open = () => ((file = join(newFolder(), 'store.db')), connect());
    for (const check of today.storeContract(open, { connect, leaseMs }))
      test(check.name, check.run);
  });
});
