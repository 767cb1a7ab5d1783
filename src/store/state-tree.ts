// How the top of a state is stored: as a collection, or as fields, some of which may be deleted.
import { isRecord, type Json } from '../core/types.js';
import { CodecError, TAG } from './codec.js';

type Fields = { [key: string]: Json };

/** A field that has a default and was deleted, as opposed to one added to the class later. */
export const DELETED = { [TAG]: 'deleted' } as const;

export function isDeleted(field: Json): boolean {
  return isRecord(field) && field[TAG] === DELETED[TAG];
}

export function storedFields(tree: Json): Fields {
  const fields = isRecord(tree) && TAG in tree ? tree[TAG] === 'Object' && tree.value : tree;
  if (!isRecord(fields)) throw new CodecError("isn't an object");
  return fields;
}

export function fieldsTree(fields: Fields): Json {
  return TAG in fields ? { [TAG]: 'Object', value: fields } : fields;
}

export function isCollection(value: object): boolean {
  return (
    Array.isArray(value) || value instanceof Map || value instanceof Set || value instanceof Date
  );
}
