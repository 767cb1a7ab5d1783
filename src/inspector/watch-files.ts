import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { findFiles } from '../loader/find-files.js';

/** What a project was made from. */
export interface Sources {
  /** Files that matter when they change, appear or go. */
  files: string[];
  /** Folders that matter when discovery would find other files in them. */
  folders: (string | URL)[];
  /** When they were read, in epoch milliseconds. */
  readAt: number;
}

const POLL_MS = 200;

/**
 * Calls `onChange` when the sources have changed and then been still for one poll. Polling sees
 * what `fs.watch` misses: a save by rename, a folder that is made later, a mounted volume.
 */
export async function watchFiles(
  sources: () => Promise<Sources>,
  onChange: () => void,
  signal: AbortSignal,
): Promise<void> {
  let known = new Map<string, string>();
  let isPending = false;

  while (!signal.aborted) {
    const { files, folders, readAt } = await sources();
    const stamps = new Map<string, string>();
    let hasChanged = false;
    const note = (key: string, stamp: string, changedAt: number): void => {
      stamps.set(key, stamp);
      // What is seen for the first time is news only if the load may have missed it.
      hasChanged ||= known.has(key) ? known.get(key) !== stamp : changedAt >= readAt;
    };

    await Promise.all([
      ...files.map(async (file) => {
        const stats = await stat(file).catch(() => undefined);
        const stamp = [stats?.ino, stats?.size, stats?.mtimeMs, stats?.ctimeMs].join();
        note(file, stamp, stats?.ctimeMs ?? 0);
      }),
      ...folders.map(async (folder) => {
        const found = await Promise.resolve(folder)
          .then(findFiles)
          .catch(() => undefined);
        const stats = await stat(folder).catch(() => undefined);
        note(`folder ${String(folder)}`, JSON.stringify(found ?? null), stats?.ctimeMs ?? 0);
      }),
    ]);

    if (isPending && !hasChanged && !signal.aborted) onChange();
    [known, isPending] = [stamps, hasChanged];
    await sleep(POLL_MS);
  }
}
