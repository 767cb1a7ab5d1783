import { execFileSync } from 'node:child_process';
import {
  mkdtempSync,
  realpathSync,
  rmSync,
  writeFileSync,
  cpSync,
  existsSync,
  readFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

const folders: string[] = [];
let tarball: string | undefined;

export function removeFolders(): void {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
}

/** An empty folder outside the checkout. `removeFolders` removes it. */
export function newFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'decotool-package-')));
  folders.push(folder);
  return folder;
}

/** Runs npm as a user would: without the settings that `npm run` passes on about this checkout. */
export function npm(cwd: string, ...args: string[]): string {
  const { npm_config_local_prefix: _prefix, ...env } = process.env;
  return execFileSync('npm', args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });
}

/** Packs the built package, once for each test file, and gives the tarball's path. */
export function packTarball(): string {
  if (tarball) return tarball;
  // npm 10 runs `prepare` in spite of --ignore-scripts, and a rebuild would take dist away from
  // the other tests. So it packs a copy that has no scripts.
  const copy = newFolder();
  const { scripts: _scripts, ...manifest } = JSON.parse(
    readFileSync(join(CHECKOUT, 'package.json'), 'utf8'),
  );
  writeFileSync(join(copy, 'package.json'), JSON.stringify(manifest, undefined, 2));
  for (const name of [...manifest.files, 'README.md', 'LICENSE']) {
    const source = join(CHECKOUT, name);
    if (existsSync(source)) cpSync(source, join(copy, name), { recursive: true });
  }
  const [{ filename }] = JSON.parse(npm(copy, 'pack', '--ignore-scripts', '--json'));
  return (tarball = join(copy, filename));
}

/** Installs packages in a new folder. Its package.json has no `type`, as after `npm init`. */
export function install(packages: string[]): string {
  const folder = newFolder();
  writeFileSync(join(folder, 'package.json'), '{ "name": "consumer", "private": true }\n');
  npm(folder, 'install', '--prefer-offline', '--no-audit', '--no-fund', ...packages);
  return folder;
}

/** A new folder with the tarball and these packages installed. */
export function newProject(dependencies: string[]): string {
  return install([packTarball(), ...dependencies]);
}
