// State is copied through the codec. Proxy libraries don't roll back a `Date`, and a revoked proxy
// turns a late write into a crash.
import type { StateSpec } from '../core/tool.js';
import { isRecord, setOwn, type Json } from '../core/types.js';
import { CodecError, decode, Encoder } from './codec.js';
import { migrate } from './migrations.js';
import { fromRecord, toRecord } from './records.js';
import { DELETED, fieldsTree, isCollection, isDeleted, storedFields } from './state-tree.js';

/**
 * The format of a record or a snapshot that holds state above version 0. It adds the state's
 * version to format 1. decotool 0.1.0 refuses it, and so can't overwrite what it would misread.
 */
export const VERSIONED_FORMAT = 1.1;

/** A state that a tool may work on, and the way to encode it afterwards. */
export interface WorkingState {
  readonly value: object;
  readonly version: number;
  /** The fields of the initial value, and whether each has a default. Undefined for a collection. */
  readonly declared: [key: string, hasDefault: boolean][] | undefined;
}

/** Makes a fresh copy of a state from its record in the store. It throws if that can't be read. */
export function readState(spec: StateSpec, record: Json | undefined): WorkingState {
  return openState(spec, record === undefined ? undefined : currentTree(spec, record));
}

/** The record to store for a state. What can't be kept is a `CodecError`. */
export function stateRecord(working: WorkingState, limit: number): Json {
  const { version } = working;
  const tree = sealState(working, limit);
  if (version === 0) return toRecord(tree);
  return { version: VERSIONED_FORMAT, stateVersion: version, body: tree };
}

/** The tree in a state's record, migrated to today's version. */
export function currentTree(spec: StateSpec, record: Json): Json {
  if (isRecord(record) && record.version === VERSIONED_FORMAT) {
    return migrate(spec, { tree: record.body!, version: record.stateVersion as number });
  }
  return migrate(spec, { tree: fromRecord<Json>(record), version: 0 });
}

/** Makes a fresh copy of a state from its stored tree. Fields that the tree lacks get their defaults. */
export function openState(spec: StateSpec, tree: Json | undefined): WorkingState {
  const initial = spec.create();
  const version = spec.migrations.length;
  if (isCollection(initial)) {
    const value = tree === undefined ? copyOf(initial) : decode(tree);
    if (value?.constructor !== initial.constructor)
      throw new CodecError(`isn't a ${initial.constructor.name}`);
    return { value: value as object, version, declared: undefined };
  }

  const stored = tree === undefined ? {} : storedFields(tree);
  const defaults = initial as Record<string, unknown>;
  const value = spec.type
    ? defaults
    : (Object.create(Object.getPrototypeOf(initial) as object) as typeof defaults);
  const declared: [string, boolean][] = [];
  let key = '';
  try {
    for (key of Object.keys(defaults)) {
      declared.push([key, defaults[key] !== undefined]);
      // A default may be an object that the module shares, so it is copied too.
      if (!Object.hasOwn(stored, key)) setOwn(value, key, copyOf(defaults[key]));
    }
    for (key of Object.keys(stored)) {
      const field = stored[key]!;
      if (isDeleted(field)) delete value[key];
      else setOwn(value, key, decode(field));
    }
  } catch (error) {
    if (error instanceof CodecError) error.steps.unshift({ key, holder: stored });
    throw error;
  }
  return { value, version, declared };
}

/** Encodes a state for the store. What can't be kept is a `CodecError`. */
export function sealState({ value, declared }: WorkingState, limit: number): Json {
  const encoder = new Encoder(limit);
  let tree: Json;
  if (declared) {
    const fields = encoder.fields(value);
    for (const [key, hasDefault] of declared) {
      if (hasDefault && !Object.hasOwn(fields, key)) fields[key] = DELETED;
      // An optional field that was never set is left out, so that it can be given a default later.
      if (!hasDefault && Reflect.get(value, key) === undefined) delete fields[key];
    }
    tree = fieldsTree(fields);
  } else {
    tree = encoder.encode(value);
  }
  encoder.checkSize(tree);
  return tree;
}

function copyOf(value: unknown): unknown {
  return typeof value === 'object' ? decode(new Encoder(Infinity).encode(value)) : value;
}
