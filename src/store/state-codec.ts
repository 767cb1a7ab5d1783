import type { StateSpec } from '../core/tool.js';
import { isRecord, setOwn, type Json } from '../core/types.js';
import { CodecError, decode, Encoder, TAG } from './codec.js';
import { fromRecord, toRecord } from './records.js';

/** A field that has a default and was deleted, as opposed to one added to the class later. */
const DELETED = 'deleted';

/** A state that a tool may work on, and the way to encode it afterwards. */
export interface WorkingState {
  readonly value: object;
  /** The fields of the initial value, and whether each has a default. Undefined for a collection. */
  readonly declared: [key: string, hasDefault: boolean][] | undefined;
}

/** Makes a fresh copy of a state from its record in the store. It throws if that can't be read. */
export function readState(spec: StateSpec, record: Json | undefined): WorkingState {
  return openState(spec, fromRecord<Json>(record));
}

/** The record to store for a state. What can't be kept is a `CodecError`. */
export function stateRecord(working: WorkingState, limit: number): Json {
  return toRecord(sealState(working, limit));
}

/** Makes a fresh copy of a state from its stored tree. Fields that the tree lacks get their defaults. */
export function openState(spec: StateSpec, tree: Json | undefined): WorkingState {
  const initial = spec.create();
  if (isCollection(initial)) {
    const value = tree === undefined ? copyOf(initial) : decode(tree);
    if (value?.constructor !== initial.constructor)
      throw new CodecError(`isn't a ${initial.constructor.name}`);
    return { value: value as object, declared: undefined };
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
      if (isRecord(field) && field[TAG] === DELETED) delete value[key];
      else setOwn(value, key, decode(field));
    }
  } catch (error) {
    if (error instanceof CodecError) error.steps.unshift({ key, holder: stored });
    throw error;
  }
  return { value, declared };
}

/** Encodes a state for the store. What can't be kept is a `CodecError`. */
export function sealState({ value, declared }: WorkingState, limit: number): Json {
  const encoder = new Encoder(limit);
  let tree: Json;
  if (declared) {
    const fields = encoder.fields(value);
    for (const [key, hasDefault] of declared) {
      if (hasDefault && !Object.hasOwn(fields, key)) fields[key] = { [TAG]: DELETED };
      // An optional field that was never set is left out, so that it can be given a default later.
      if (!hasDefault && Reflect.get(value, key) === undefined) delete fields[key];
    }
    tree = TAG in fields ? { [TAG]: 'Object', value: fields } : fields;
  } else {
    tree = encoder.encode(value);
  }
  encoder.checkSize(tree);
  return tree;
}

function storedFields(tree: Json): { [key: string]: Json } {
  const fields = isRecord(tree) && TAG in tree ? tree[TAG] === 'Object' && tree.value : tree;
  if (!isRecord(fields)) throw new CodecError("isn't an object");
  return fields;
}

function isCollection(value: object): boolean {
  return (
    Array.isArray(value) || value instanceof Map || value instanceof Set || value instanceof Date
  );
}

function copyOf(value: unknown): unknown {
  return typeof value === 'object' ? decode(new Encoder(Infinity).encode(value)) : value;
}
