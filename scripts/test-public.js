// Runs the suites that read public data, which is kept outside the repository.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

const [folder, ...filters] = process.argv.slice(2);
if (!folder || !existsSync(join(folder, 'bfcl'))) {
  console.error(
    'Usage: npm run test:public -- <data folder>\nCONTRIBUTING.md says what the folder holds.',
  );
  process.exit(2);
}
const { status } = spawnSync(
  process.execPath,
  ['node_modules/vitest/vitest.mjs', 'run', '--project', 'public', ...filters],
  { stdio: 'inherit', env: { ...process.env, PUBLIC_DATA: resolve(folder) } },
);
process.exit(status ?? 1);
