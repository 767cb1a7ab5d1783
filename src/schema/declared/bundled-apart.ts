// An app's bundle may hold class-transformer and leave decotool out. Nothing exports that copy's storage,
// and without it an `@Exclude()` would be ignored. The inspector can find it, and changes nothing to do so.

import { channel } from 'node:diagnostics_channel';
import { readFileSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf } from '../../core/errors.js';
import { warn } from '../../core/warn.js';

const RECORDING_CALL = /\.add(?:Type|Transform|Expose|Exclude)Metadata\(/;
const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*["'`](\.\.?\/[^"'`]+\.m?js)["'`]/g;
const CHANNEL = 'decotool:objects';

const looked = new Set<string>();

/**
 * The storages in memory, if the program's entry or one of these CommonJS files holds a copy and is new.
 * A search walks the whole heap.
 */
export function storagesBundledIn(files: string[]): object[] {
  const unread = [...process.argv.slice(1, 2), ...files.filter(isOwn)];
  let bundle: string | undefined;
  for (const file of unread) {
    if (looked.has(file)) continue;
    looked.add(file);
    const { text, folder } = read(file);
    if (RECORDING_CALL.test(text)) bundle ??= file;
    // Node has no list of the ES modules that it has loaded, so imports are followed.
    const imports = Array.from(text.matchAll(RELATIVE_IMPORT), ([, to]) => resolve(folder, to!));
    unread.push(...imports.filter(isOwn));
  }
  return bundle === undefined ? [] : storagesInMemory(bundle);
}

function isOwn(file: string): boolean {
  return !file.includes('node_modules');
}

function read(file: string): { text: string; folder: string } {
  try {
    return { text: readFileSync(file, 'latin1'), folder: dirname(realpathSync(file)) };
  } catch {
    return { text: '', folder: '' };
  }
}

/** Every copy's storage. `bundle` says, in a warning, where one is expected. */
export function storagesInMemory(bundle: string): object[] {
  let found: object[] = [];
  const receive = (objects: unknown): void => {
    found = (objects as object[]).filter((one) => Object.hasOwn(one, '_excludeMetadatas'));
  };
  const objects = channel(CHANNEL);
  objects.subscribe(receive);
  try {
    publishAllObjects();
  } catch (error) {
    warn(
      `The decorators of the class-transformer in ${bundle}, such as @Exclude(), can't be read and ` +
        `are ignored (${messageOf(error)}). Bundle decotool too, or mark class-transformer as external.`,
    );
  } finally {
    objects.unsubscribe(receive);
  }
  return found;
}

function publishAllObjects(): void {
  const session = new (process.getBuiltinModule('node:inspector').Session)();
  // A session on this thread answers at once.
  const ask = (method: string, params: object): Record<string, { objectId: string }> => {
    let outcome: [Error | null, object?] = [new Error('the inspector gave no answer')];
    session.post(method, params, (...answer) => (outcome = answer));
    if (outcome[0]) throw outcome[0];
    return outcome[1] as never;
  };
  session.connect();
  try {
    const { result } = ask('Runtime.evaluate', { expression: 'Object.prototype' });
    const { objects } = ask('Runtime.queryObjects', { prototypeObjectId: result!.objectId });
    ask('Runtime.callFunctionOn', {
      objectId: objects!.objectId,
      functionDeclaration: `function () { process.getBuiltinModule('node:diagnostics_channel').channel('${CHANNEL}').publish(this); }`,
    });
  } finally {
    session.disconnect();
  }
}
