// class-transformer keeps what its decorators say in four maps, and each copy and each build of it has
// four of its own. A bundler, or a second install, may give the user's classes another copy than ours.

import 'reflect-metadata';
// @ts-expect-error -- it has no types, and `@Type` is recorded nowhere else
import { defaultMetadataStorage } from 'class-transformer/cjs/storage.js';
import { loadTransformerStorages } from '../on-demand.cjs';
import { storagesBundledIn, storagesInMemory } from './bundled-apart.js';

const KINDS = ['Type', 'Transform', 'Expose', 'Exclude'] as const;

type Kind = (typeof KINDS)[number];
/** By class, then by field. A decorator on the class itself is under `undefined`. */
type Registry = Map<object, Map<string | undefined, unknown>>;

const registries: Record<Kind, Set<Registry>> = {
  Type: new Set(),
  Transform: new Set(),
  Expose: new Set(),
  Exclude: new Set(),
};
let searchedModules = false;
let searchedBundle = false;

addStorage(defaultMetadataStorage);

/** What the decorators of one kind, from any copy, say of a class's own fields. */
export function transformerRecords<T>(
  kind: Kind,
  type: object,
): ReadonlyMap<string | undefined, T> | undefined {
  if (!searchedModules) searchModules();
  let found: Map<string | undefined, unknown> | undefined;
  for (const registry of registries[kind]) {
    const records = registry.get(type);
    if (!records) continue;
    found = new Map(found);
    for (const [field, record] of records) {
      const earlier = found.get(field);
      found.set(field, Array.isArray(earlier) ? earlier.concat(record) : record);
    }
  }
  return found as Map<string | undefined, T> | undefined;
}

function addStorage(storage: object): void {
  for (const kind of KINDS) {
    const registry: unknown = Reflect.get(storage, `_${kind.toLowerCase()}Metadatas`);
    if (registry) registries[kind].add(registry as Registry);
  }
}

/** Finds the copies that the program has loaded, once for each run of registrations. */
function searchModules(): void {
  searchedModules = true;
  queueMicrotask(() => (searchedModules = false));
  // webpack would replace an imported `createRequire` with nothing.
  const { cache } = process.getBuiltinModule('node:module').createRequire(process.execPath);
  const files = Object.keys(cache);
  const storages = files
    .filter((file) => file.endsWith('storage.js'))
    .flatMap((file) => cache[file]?.exports?.defaultMetadataStorage ?? []);
  storages.forEach(addStorage);

  if (storages.includes(defaultMetadataStorage)) {
    storagesBundledIn(files).forEach(addStorage);
    // An ES bundle that a host imports is in no list, but its class-validator gives it away.
    const hasValidator = files.some((file) => file.includes('class-validator'));
    if (searchedBundle || hasValidator || !('classValidatorMetadataStorage' in globalThis)) return;
    storagesInMemory('your bundle').forEach(addStorage);
  } else if (!searchedBundle) {
    // Ours is bundled, and the bundler may have given the user's classes one of the ES builds.
    loadTransformerStorages().forEach(addStorage);
  }
  searchedBundle = true;
}
