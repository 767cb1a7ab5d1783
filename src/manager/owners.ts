// A manager reaches the records of the managers that its tools hand work to, at any depth.

import { ConfigError } from '../core/errors.js';
import { findRequest, type FoundRequest } from '../effects/approval-records.js';
import type { Lineage, Owner } from '../effects/lineage.js';
import { outerToolOf } from '../jobs/legacy.js';
import type { Runtime } from '../pipeline/call.js';
import { delegateOf } from '../pipeline/delegate.js';
import type { Store } from '../store/store.js';

/** This manager, and then all that it reaches. */
export function managersOf(runtime: Runtime): Runtime[] {
  const managers = new Set([runtime]);
  for (const { registry } of managers)
    for (const tool of registry.all())
      if (tool.job === 'delegated') managers.add(delegateOf(tool)!.runtime);
  return [...managers];
}

/** The first of those managers on each store. */
export function onePerStore(runtime: Runtime): Runtime[] {
  const managers = managersOf(runtime);
  return managers.filter((one) => one === managers.find(({ store }) => store === one.store));
}

/** Looks in each store in turn. */
export async function findInStores<Found>(
  runtime: Runtime,
  find: (store: Store) => Promise<Found | undefined>,
): Promise<{ found: Found; keeper: Runtime } | undefined> {
  for (const keeper of onePerStore(runtime)) {
    const found = await find(keeper.store);
    if (found) return { found, keeper };
  }
  return undefined;
}

/** The manager of a record's call. `runtime` may be the root's manager, or one on the way down. */
export function ownerOf(runtime: Runtime, { path, tools }: Owner): Runtime | undefined {
  const ends = path.map((_, start) =>
    path
      .slice(start)
      .reduce<Runtime | undefined>(
        (from, tool) => delegateOf(from?.registry.get(tool))?.runtime,
        runtime,
      ),
  );
  const managers = managersOf(runtime);
  const alike = managers.filter(({ registry }) => registry.print() === tools);
  const owner =
    [...ends, runtime].find((end) => end && alike.includes(end)) ??
    ends[0] ??
    (alike.length === 1 ? alike[0] : ends.find(Boolean)) ??
    (managers.length === 1 ? runtime : undefined);
  return owner && reachedFrom(runtime, owner);
}

/** The users of a manager that has no `refreshPrincipal` are looked up by the manager above it. */
function reachedFrom({ refreshPrincipal }: Runtime, inner: Runtime): Runtime {
  return refreshPrincipal && !inner.refreshPrincipal ? { ...inner, refreshPrincipal } : inner;
}

/** The same, for a method that can't do without it. `keeper` is the manager whose store had the record. */
export function requireOwner(
  runtime: Runtime,
  keeper: Runtime,
  lineage: Lineage | undefined,
  where: string,
): Runtime {
  const owner = lineage?.owner ? ownerOf(runtime, lineage.owner) : keeper;
  if (owner) return owner;
  throw new ConfigError(
    `${where}: the call was made inside the tool ${lineage!.owner!.path.join(' > ')}, which this manager doesn't have. Add that tool.`,
  );
}

export function locateRequest(
  runtime: Runtime,
  id: string,
): Promise<{ found: FoundRequest; keeper: Runtime } | undefined> {
  return findInStores(runtime, (store) => findRequest(store, id));
}

/** The manager that runs an approval's call. */
export async function ownerOfRequest(
  runtime: Runtime,
  { found, keeper }: { found: FoundRequest; keeper: Runtime },
): Promise<Runtime> {
  const { lineage, tool } = found.request;
  const managers = managersOf(runtime);
  if (lineage || managers.length === 1) return requireOwner(runtime, keeper, lineage, 'decide');
  const outer = await outerToolOf(keeper.store, found.group);
  const named = managers.map(({ registry }) => delegateOf(registry.get(outer ?? ''))?.runtime);
  return reachedFrom(runtime, named.find((inner) => inner?.registry.get(tool)) ?? keeper);
}
