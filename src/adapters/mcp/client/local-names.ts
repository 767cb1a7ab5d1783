import { digest } from '../../../core/crypto.js';

const LONGEST_NAME = 64;
const HASH_LENGTH = 8;

/**
 * A distinct name that every provider takes, for each of a server's names. A name that is already
 * legal is kept. The result doesn't depend on the order in which the server lists them.
 * `earlier` names stand, so that none comes to mean another tool when the list changes.
 */
export function localNames(
  remoteNames: readonly string[],
  prefix: string,
  earlier: ReadonlyMap<string, string>,
): Map<string, string> {
  const legalise = (remote: string): string =>
    (prefix + remote).replace(/[^\w-]/gu, '_').replace(/^(?=[\d-])/, '_');
  const isKept = (remote: string): boolean =>
    legalise(remote) === prefix + remote && (prefix + remote).length <= LONGEST_NAME;

  const uses = new Map<string, number>();
  for (const name of remoteNames.map(legalise)) uses.set(name, (uses.get(name) ?? 0) + 1);

  const given = new Set(earlier.values());
  const taken = new Set([...given, ...uses.keys()]);
  const names = new Map(earlier);
  for (const remote of remoteNames.filter((name) => !earlier.has(name)).toSorted()) {
    let name = legalise(remote);
    const isUnfit = !isKept(remote) && (name.length > LONGEST_NAME || uses.get(name) !== 1);
    if (isUnfit || given.has(name)) {
      const stem = name.slice(0, LONGEST_NAME - HASH_LENGTH - 1);
      for (let hash = digest(remote); taken.has(name); hash = digest(hash)) {
        name = `${stem}_${hash.slice(0, HASH_LENGTH)}`;
      }
      taken.add(name);
    }
    names.set(remote, name);
  }
  return names;
}
