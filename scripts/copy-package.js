// Puts the built package into another folder's node_modules, installing that folder first if need
// be. It is a copy and not a link, so that it finds that folder's peers, as a user's install would.
import { execSync } from 'node:child_process';
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const folder = process.argv[2];
if (!existsSync(join(folder, 'node_modules')))
  execSync('npm ci', { cwd: folder, stdio: 'inherit' });

const target = join(folder, 'node_modules/decotool');
rmSync(target, { recursive: true, force: true });
for (const name of ['package.json', 'dist']) cpSync(name, join(target, name), { recursive: true });
