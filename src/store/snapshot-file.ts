import { mkdir, open, readFile, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { nodeCrypto } from '../core/crypto.js';
import { decodeText } from '../core/decode-text.js';
import { ConfigError, messageOf } from '../core/errors.js';
import { parseJson } from '../loader/parse-json.js';
import type { StateSnapshot } from './snapshot.js';

export async function readSnapshotFile(path: string): Promise<unknown> {
  const bytes = await readFile(path).catch((cause: unknown) => {
    throw new ConfigError(`Can't read the state file ${path}: ${messageOf(cause)}`, { cause });
  });
  return parseJson(decodeText(bytes, path), path);
}

/** The last save that was asked for, by path. */
const saves = new Map<string, Promise<void>>();

/** Saves to one path take turns, and each takes its snapshot in its turn, so an older one never lands last. */
export async function saveSnapshotFile(
  path: string,
  take: () => Promise<StateSnapshot>,
): Promise<void> {
  const key = resolve(path);
  const write = async (): Promise<void> => writeSnapshotFile(path, await take());
  const save = saves.get(key)?.then(write, write) ?? write();
  saves.set(key, save);
  try {
    await save;
  } finally {
    if (saves.get(key) === save) saves.delete(key);
  }
}

/** Writes beside the file and renames, so that a crash or a full disk leaves the earlier one whole. */
async function writeSnapshotFile(path: string, snapshot: StateSnapshot): Promise<void> {
  const target = await realpath(path).catch(() => path);
  const draft = join(
    dirname(target),
    `.${basename(target).slice(0, 40)}.${nodeCrypto().randomUUID()}.tmp`,
  );
  try {
    await mkdir(dirname(target), { recursive: true });
    const earlier = await stat(target).catch(() => undefined);
    if (earlier && !earlier.isFile()) throw new Error("it isn't a regular file");
    const file = await open(draft, 'wx', earlier?.mode);
    try {
      await file.writeFile(`${JSON.stringify(snapshot, null, 2)}\n`);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(draft, target);
  } catch (cause) {
    await rm(draft, { force: true }).catch(() => {});
    throw new ConfigError(
      `Can't save the state to ${path}: ${messageOf(cause)}. Any earlier file is unchanged.`,
      {
        cause,
      },
    );
  }
}
