import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import decotool from 'decotool/unplugin';
import { build } from 'rolldown';
import { expect, onTestFinished, test } from 'vitest';

test('scripts run from a minified bundle of either format, with no node_modules', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'decotool-code-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const files = { cjs: join(cwd, 'main.cjs'), esm: join(cwd, 'main.mjs') };
  for (const format of ['cjs', 'esm'] as const) {
    await build({
      input: join(import.meta.dirname, 'fixtures/main.ts'),
      platform: 'node',
      plugins: [decotool.rollup()],
      logLevel: 'silent',
      output: { file: files[format], format, minify: true, codeSplitting: false },
    });
    const ran = await promisify(execFile)(process.execPath, [files[format]], { cwd });
    expect(ran.stdout + ran.stderr).toBe('{"value":4,"logs":[]}\n');
  }
});

test('a bundle that was made without the plugin says what it needs, and runs once it has that', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'decotool-code-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const file = join(cwd, 'main.cjs');
  await build({
    input: join(import.meta.dirname, 'fixtures/main.ts'),
    platform: 'node',
    logLevel: 'silent',
    output: { file, format: 'cjs', codeSplitting: false },
  });
  const run = () => promisify(execFile)(process.execPath, [file], { cwd, env: {} });
  await expect(run()).rejects.toThrow(/npm install quickjs-wasi\n.*decotool\/unplugin/);
  const engine = 'node_modules/quickjs-wasi';
  cpSync(join(import.meta.dirname, '../..', engine), join(cwd, engine), { recursive: true });
  expect((await run()).stdout).toBe('{"value":4,"logs":[]}\n');
});
