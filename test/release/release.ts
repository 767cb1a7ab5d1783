import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as core from 'decotool';
import * as postgres from 'decotool/postgres';
import * as sqlite from 'decotool/sqlite';
import * as testing from 'decotool/testing';

/** A checkout of the released commit, installed from its own lock file and built. */
export const RELEASE = process.env.DECOTOOL_RELEASE ?? '';
if (!RELEASE) throw new Error('Run these tests with: bash .ci/suites/release.sh');

export const today = { ...core, ...sqlite, ...postgres, ...testing };
export type Package = typeof today;

const modules = ['.', 'adapters/sqlite', 'adapters/postgres', 'testing'].map(
  (folder) => import(pathToFileURL(join(RELEASE, 'dist', folder, 'index.js')).href),
);
/** The release's exports. Today's types describe them, since they may only have grown. */
export const released: Package = Object.assign({}, ...(await Promise.all(modules)));
