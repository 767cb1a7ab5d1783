import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as core from 'decotool';
import * as postgres from 'decotool/postgres';
import * as sqlite from 'decotool/sqlite';
import * as testing from 'decotool/testing';

/** A checkout of a released commit, installed from its own lock file and built. */
export const RELEASE = process.env.DECOTOOL_RELEASE ?? '';
if (!RELEASE) throw new Error('Run these tests with: bash .ci/suites/release.sh');

const requireOfRelease = createRequire(join(RELEASE, 'package.json'));
/** Whether this is 0.1.0, which has no checks, budgets, migrations or sub-agents. */
export const IS_FIRST = requireOfRelease('./package.json').version === '0.1.0';

/** Each package reads the decorators of the copies that are installed beside it. */
function decoratorsOf(load: NodeJS.Require): object {
  const { IsNumber, IsString } = load('class-validator');
  return { IsNumber, IsString, Transform: load('class-transformer').Transform };
}

export const today = {
  ...core,
  ...sqlite,
  ...postgres,
  ...testing,
  ...decoratorsOf(createRequire(import.meta.url)),
};
export type Package = typeof today;

const modules = ['.', 'adapters/sqlite', 'adapters/postgres', 'testing'].map(
  (folder) => import(pathToFileURL(join(RELEASE, 'dist', folder, 'index.js')).href),
);
/** The release's exports. Today's types describe them, since they may only have grown. */
export const released: Package = Object.assign(
  decoratorsOf(requireOfRelease),
  ...(await Promise.all(modules)),
);
