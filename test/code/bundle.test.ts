import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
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
