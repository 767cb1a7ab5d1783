// What was written for the release compiles and runs on today's package.
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { API, ModuleKind } from 'typescript/sync';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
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

test("the release's tests have no type error that they didn't have on the release", () => {
  const config = {
    extends: './tsconfig.json',
    include: ['test'],
    // These need other packages, or import from the source.
    exclude: ['interop', 'package/fixtures', 'cli', 'inspector', 'version.test.ts'].map(
      (path) => `test/${path}`,
    ),
  };
  const [before, after] = [RELEASE, project].map((folder) => {
    writeFileSync(join(folder, 'tsconfig.tests.json'), JSON.stringify(config));
    const options = ['-p', 'tsconfig.tests.json', '--listFiles'];
    const { output } = run(folder, process.execPath, TSC, ...options);
    expect(output).toContain(join(folder, 'dist/index.d.ts'));
    return output.match(/^.*: error TS.*/gm) ?? [];
  }) as [string[], string[]];
  const placeOf = (error: string) => error.slice(0, error.indexOf(': error'));
  expect(after.filter((error) => !before.map(placeOf).includes(placeOf(error)))).toEqual([]);
});

test('every value and type that the release exported is still exported from the same place', () => {
  const api = new API();
  onTestFinished(() => api.close());
  const [before, after] = [RELEASE, project].map((folder) => {
    const { exports } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const entries = Object.entries<any>(exports)
      .map(([name, target]) => [name, join(folder, target.default ?? target)] as const)
      .map(([name, path]) => [name, path.replace(/\.js$/, '.d.ts')] as const)
      .filter(([, path]) => path.endsWith('.d.ts') && existsSync(path));
    const files = entries.map(([, path]) => path);
    const { checker } = api.createProgram(files, { module: ModuleKind.NodeNext }).getProject();
    return checker
      .getSymbolOfSourceFile(files)
      .flatMap((module, index) =>
        (module ? checker.getExportsOfModule(module) : []).map(
          ({ name }) => `${name} from ${entries[index]![0]}`,
        ),
      );
  }) as [string[], string[]];
  expect(before).toEqual(expect.arrayContaining(['Store from .', 'SqliteStore from ./sqlite']));
  expect(before.filter((name) => !after.includes(name))).toEqual([]);
});

test('a store written for the release compiles', () => {
  const source = readFileSync(join(RELEASE, 'src/store/memory-store.ts'), 'utf8')
    .replace(
      /import type \{ Json \} from .*/,
      "type Json = import('decotool').StoredRecord['value'];",
    )
    .replace(
      /import \{ LeaseLost \} from .*/,
      "class LeaseLost extends Error { code = 'LEASE_LOST' }",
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
