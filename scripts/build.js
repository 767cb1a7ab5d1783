// Compiles src/ into dist/, with the web pages.
import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { bundleCore } from './bundle-core.js';
import { bundlePages } from './bundle-pages.js';
import { bundleThread } from './bundle-thread.js';
import { buildCommonJs, writePeerChecks } from './entry-points.js';

const typescript = dirname(createRequire(import.meta.url).resolve('typescript/package.json'));

function compile(...args) {
  // Diagnostics go to stderr, so that `npm pack --json` stays readable.
  const { status } = spawnSync(process.execPath, [join(typescript, 'bin/tsc'), ...args], {
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) process.exitCode = 1;
}

/** Only the bundle needs its map: every other file has its source's name and shape. */
function dropOtherMaps() {
  for (const name of readdirSync('dist', { recursive: true })) {
    if (!name.endsWith('.map') || name === 'bundle.js.map') continue;
    const file = join('dist', name.slice(0, -'.map'.length));
    const code = readFileSync(file, 'utf8');
    const link = code.lastIndexOf('//# sourceMappingURL=');
    if (link >= 0) writeFileSync(file, code.slice(0, link));
    rmSync(`${file}.map`);
  }
}

// .ci/run builds once, and its suites share that build.
if (process.env.DECOTOOL_BUILT === process.cwd()) process.exit(0);

rmSync('dist', { recursive: true, force: true });
compile('-p', 'tsconfig.build.json', '--sourceMap', '--inlineSources');
await bundlePages();
await bundleThread();
await buildCommonJs();
await bundleCore();
dropOtherMaps();
writePeerChecks();
chmodSync('dist/cli/bin.js', 0o755);
