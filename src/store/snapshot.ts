import { ConfigError } from '../core/errors.js';
import { clip } from '../core/text.js';
import type { StateSpec } from '../core/tool.js';
import { isRecord, type Json } from '../core/types.js';
import { CodecError } from './codec.js';
import { migrate, MigrationError } from './migrations.js';
import { currentTree, openState, stateRecord, VERSIONED_FORMAT } from './state-codec.js';

const FORMAT = 'decotool-state';
const VERSION = 1;
/** 0.2.0 would load a marked session's state without its mark, so it gets a version that it refuses. */
const MARKED_VERSION = 1.2;
const VERSIONS: unknown[] = [VERSION, VERSIONED_FORMAT, MARKED_VERSION];

/**
 * Every tool's state in one session, as plain JSON. A value that JSON has no form for is written as
 * `{ $type, value }`:
 * - `Date`: ISO 8601 text. `BigInt`: digits. `Map`: a list of pairs. `Set`: a list.
 * - `Number`: "NaN", "Infinity", "-Infinity" or "-0".
 * - `Object`: the fields of an object with its own `$type`. `Dictionary`: of one with no prototype.
 * - `undefined` and `deleted` have no value. `deleted` is a field with a default that a tool deleted.
 */
export interface StateSnapshot {
  format: typeof FORMAT;
  /** 1, or 1.1 with `stateVersions`, or 1.2 with `untrusted`. A newer version is refused. */
  version: number;
  /** By state key. A state that no call has touched is left out. */
  states: { [key: string]: Json };
  /** By state key, the version of each state that has migrations. */
  stateVersions?: { [key: string]: number };
  /** Set where the session has read untrusted text: the source tools. Loading it marks the session. */
  untrusted?: string[];
}

/** Makes a snapshot from the states' records, each migrated to today's version. */
export function makeSnapshot(
  records: [spec: StateSpec, record: Json][],
  untrusted: readonly string[] | undefined,
): StateSnapshot {
  const sorted = records.toSorted(([a], [b]) => (a.key < b.key ? -1 : 1));
  const trees = sorted.map(([spec, record]) => [spec.key, currentTree(spec, record)] as const);
  const states = structuredClone(Object.fromEntries(trees));
  const versions = sorted
    .map(([spec]) => [spec.key, spec.migrations.length] as const)
    .filter(([, version]) => version > 0);
  const stateVersions = Object.fromEntries(versions);
  if (untrusted)
    return {
      format: FORMAT,
      version: MARKED_VERSION,
      untrusted: [...untrusted],
      stateVersions,
      states,
    };
  if (versions.length === 0) return { format: FORMAT, version: VERSION, states };
  return { format: FORMAT, version: VERSIONED_FORMAT, stateVersions, states };
}

/** Checks a whole snapshot, and gives the record to store for each state in it. */
export function readSnapshot(
  snapshot: unknown,
  specs: ReadonlyMap<string, StateSpec>,
  stateBytes: number,
  source: string,
): { states: Map<string, Json>; untrusted: string[] | undefined } {
  const refuse = (problem: string): ConfigError =>
    new ConfigError(`${source}: ${problem} Nothing was loaded.`);
  if (!isRecord(snapshot) || snapshot.format !== FORMAT) {
    throw refuse(
      `this isn't a state snapshot, which has "format": "${FORMAT}". saveState writes one.`,
    );
  }
  if (!VERSIONS.includes(snapshot.version)) {
    const fix =
      Number(snapshot.version) > MARKED_VERSION
        ? ' A newer release wrote it: upgrade decotool.'
        : '';
    throw refuse(
      `its format version is ${JSON.stringify(snapshot.version)}, not ${VERSION} or ${VERSIONED_FORMAT} or ${MARKED_VERSION}.${fix}`,
    );
  }
  if (!isRecord(snapshot.states)) throw refuse('"states" must be an object, by state key.');
  const { stateVersions = snapshot.version === VERSION ? {} : undefined } = snapshot;
  if (!isRecord(stateVersions)) throw refuse('"stateVersions" must be an object, by state key.');
  const { untrusted } = snapshot;
  const isNames = Array.isArray(untrusted) && untrusted.every((name) => typeof name === 'string');
  if (!isNames && (untrusted !== undefined || snapshot.version === MARKED_VERSION))
    throw refuse('"untrusted" must be a list of the names of tools.');

  const states = new Map<string, Json>();
  for (const [key, tree] of Object.entries(snapshot.states)) {
    const spec = specs.get(key);
    if (!spec) {
      throw refuse(
        `no tool has the state key ${JSON.stringify(clip(key, 255))}. Add its toolset, or rename or ` +
          `remove the key. The keys are: ${[...specs.keys()].join(', ') || '(none)'}.`,
      );
    }
    try {
      const version = Object.hasOwn(stateVersions, key) ? (stateVersions[key] as number) : 0;
      const migrated = migrate(spec, { tree: tree as Json, version });
      states.set(key, stateRecord(openState(spec, migrated), stateBytes));
    } catch (error) {
      if (error instanceof MigrationError) throw refuse(error.message);
      if (error instanceof CodecError) throw refuse(`${error.describe(`states.${key}`)}.`);
      if (error instanceof RangeError) throw refuse(`states.${key} is nested too deeply.`);
      throw error;
    }
  }
  return { states, untrusted: isNames ? untrusted : undefined };
}
