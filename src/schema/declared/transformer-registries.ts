// class-transformer keeps what its decorators say in four maps, and each copy and each build of it has
// four of its own. A bundler, or a second install, may give the user's classes another copy than ours.

import 'reflect-metadata';
// @ts-expect-error -- it has no types, and `@Type` is recorded nowhere else
import { defaultMetadataStorage } from 'class-transformer/cjs/storage.js';
import { loadClassTransformer } from '../on-demand.cjs';

const KINDS = ['Type', 'Transform', 'Expose', 'Exclude'] as const;
const RECORDING_CALL = /\.add(Type|Transform|Expose|Exclude)Metadata\(/;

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
watchDecorators();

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

function addStorage(storage: Record<string, Registry | undefined>): void {
  for (const kind of KINDS) {
    const registry = storage[`_${kind.toLowerCase()}Metadatas`];
    if (registry) registries[kind].add(registry);
  }
}

/** Finds the copies that Node has loaded, once for each run of registrations. */
function searchModules(): void {
  searchedModules = true;
  queueMicrotask(() => (searchedModules = false));
  // webpack would replace an imported `createRequire` with nothing.
  const { cache } = process.getBuiltinModule('node:module').createRequire(process.execPath);
  const storages = Object.keys(cache)
    .filter((file) => file.endsWith('storage.js'))
    .flatMap((file) => cache[file]?.exports?.defaultMetadataStorage ?? []);
  storages.forEach(addStorage);
  if (searchedBundle || storages.includes(defaultMetadataStorage)) return;

  // Ours is bundled, so the package's entry leads to the build that the bundler gave the user.
  searchedBundle = true;
  const entry = loadClassTransformer() as Record<Kind, () => PropertyDecorator>;
  for (const kind of KINDS) addRegistryOf(entry[kind](), kind);
}

/** Finds a copy that is bundled with the user's classes alone. Compiled decorators pass through here. */
function watchDecorators(): void {
  const decorate = Reflect.decorate as (...args: unknown[]) => unknown;
  Reflect.set(Reflect, 'decorate', (decorators: unknown[], target: object, ...rest: unknown[]) => {
    const result = decorate(decorators, target, ...rest);
    const type = typeof target === 'function' ? target : target.constructor;
    for (const decorator of decorators) {
      const kind = RECORDING_CALL.exec(String(decorator))?.[1] as Kind | undefined;
      if (kind && !isKnown(kind, type)) addRegistryOf(decorator as PropertyDecorator, kind);
    }
    return result;
  });
}

function isKnown(kind: Kind, type: object): boolean {
  return [...registries[kind]].some((registry) => registry.has(type));
}

/** No entry exports its registry. This applies a decorator to a spare class, and sees which map takes it. */
function addRegistryOf(decorator: PropertyDecorator, kind: Kind): void {
  class Spare {}
  const set: unknown = Reflect.get(Map.prototype, 'set');
  Map.prototype.set = function (this: Registry, key: object, value: unknown) {
    if (key === Spare) registries[kind].add(this);
    return Reflect.apply(set as Registry['set'], this, [key, value]) as Registry;
  };
  try {
    decorator(Spare.prototype, 'field');
  } finally {
    Reflect.set(Map.prototype, 'set', set);
  }
}
