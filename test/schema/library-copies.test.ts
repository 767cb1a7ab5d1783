import { execFile } from 'node:child_process';
import { cpSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'rolldown';
import { expect, test } from 'vitest';
import { scratchFolder } from '../scratch-folder.js';
import { classWith, probe } from './probe.js';

const ROOT = resolve(import.meta.dirname, '../..');
const PROGRAM = join(import.meta.dirname, 'fixtures/bundled.js');

test('the decorators of a second install of class-transformer apply', async () => {
  const folder = scratchFolder();
  cpSync(join(ROOT, 'node_modules/class-transformer/cjs'), folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), '{}');
  const copy = createRequire(import.meta.url)(folder) as typeof import('class-transformer');

  const doubled = await probe(
    classWith(
      Number,
      copy.Transform(({ value }) => value * 2),
    ),
  );
  expect((await doubled.accept({ value: 2 })).value).toBe(4);
  const hidden = await probe(classWith(Boolean, copy.Exclude()));
  expect(await hidden.refuse({ value: true })).toContain('unknown key');
});

test.each([
  { name: 'an ES bundle', format: 'esm', external: [] },
  { name: 'a CommonJS bundle', format: 'cjs', external: [] },
  { name: 'a bundle that leaves decotool out', format: 'esm', external: [/dist\/index\.js$/] },
] as const)('rules and formats hold in $name, minified', async ({ format, external }) => {
  const file = join(scratchFolder(), format === 'esm' ? 'main.mjs' : 'main.cjs');
  await build({
    input: PROGRAM,
    platform: 'node',
    external: [...external],
    // What is imported later serves discovery alone.
    plugins: [{ name: 'without-discovery', resolveDynamicImport: () => false }],
    makeAbsoluteExternalsRelative: false,
    resolve: { mainFields: ['module', 'main'], alias: { decotool: join(ROOT, 'dist/index.js') } },
    logLevel: 'silent',
    output: { file, format, minify: true, codeSplitting: false },
  });
  const flags = external.length > 0 ? ['--compiled'] : [];
  const { stdout } = await promisify(execFile)(process.execPath, [file, ...flags]);
  expect(stdout.trim().split('\n')).toEqual([
    '{"name":"Ann","age":3}',
    expect.stringContaining('isAdmin: unknown key'),
    expect.stringContaining('age: expected at least 1'),
    expect.stringContaining('expected an email address'),
    expect.stringContaining('must not fit'),
  ]);
});

test('an excluded field stays hidden when the entry imports a bundle that leaves decotool out', async () => {
  const folder = scratchFolder();
  await build({
    input: join(import.meta.dirname, 'fixtures/bundled-entity.js'),
    platform: 'node',
    external: [/dist\/index\.js$/],
    makeAbsoluteExternalsRelative: false,
    resolve: { mainFields: ['module', 'main'], alias: { decotool: join(ROOT, 'dist/index.js') } },
    logLevel: 'silent',
    output: { file: join(folder, 'chunks/app.mjs'), format: 'esm', minify: true },
  });
  writeFileSync(join(folder, 'main.mjs'), "await import('./chunks/app.mjs');");
  const { stdout } = await promisify(execFile)(process.execPath, [join(folder, 'main.mjs')]);
  expect(stdout.trim()).toBe('{"name":"Ann"}');
});
