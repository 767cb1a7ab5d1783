// Compiles src/ into dist/, with the inspector's page.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { bundleCore } from './bundle-core.js';

const typescript = dirname(createRequire(import.meta.url).resolve('typescript/package.json'));

function compile(...args) {
  // Diagnostics go to stderr, so that `npm pack --json` stays readable.
  const { status } = spawnSync(process.execPath, [join(typescript, 'bin/tsc'), ...args], {
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) process.exitCode = 1;
}

rmSync('dist', { recursive: true, force: true });
compile('-p', 'tsconfig.build.json');
await bundleCore();
chmodSync('dist/cli/bin.js', 0o755);

compile('-p', 'src/inspector/page', '--noEmit', 'false', '--outDir', 'dist/inspector/page');
cpSync('src/inspector/page', 'dist/inspector/page', {
  recursive: true,
  filter: (path) => !/(\.ts|tsconfig\.json)$/.test(path),
});
