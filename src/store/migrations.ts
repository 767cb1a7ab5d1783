import { messageOf } from '../core/errors.js';
import type { StateSpec } from '../core/tool.js';
import { isRecord, isThenable, setOwn, type Json } from '../core/types.js';
import { CodecError, decode, Encoder, TAG } from './codec.js';
import { fieldsTree, isCollection, isDeleted, storedFields } from './state-tree.js';

/** A stored state, and how many of its migrations it has been through. */
interface VersionedState {
  readonly tree: Json;
  readonly version: number;
}

/** Stored state that today's code can't bring to its own version. It is left as it is. */
export class MigrationError extends Error {
  readonly code = 'STATE_ERROR';
}

/** Runs the migrations that a stored state hasn't been through. Each gets plain data, with no defaults. */
export function migrate(spec: StateSpec, { tree, version }: VersionedState): Json {
  const { migrations } = spec;
  if (version === migrations.length) return tree;
  const state = `The state "${spec.key}"`;
  if (!Number.isInteger(version) || version < 0) {
    throw new MigrationError(`${state} has no valid version: ${JSON.stringify(version)}.`);
  }
  if (version > migrations.length) {
    throw new MigrationError(
      `${state} is at version ${version}, and this code's \`migrations\` reach version ` +
        `${migrations.length}. Newer code wrote it: deploy that here too, and never remove a migration.`,
    );
  }

  const opened = openTree(tree);
  let { value } = opened;
  for (const [index, migration] of migrations.entries()) {
    if (index < version) continue;
    const where = `${state} can't be migrated: migrations[${index}]`;
    try {
      value = migration(value);
    } catch (cause) {
      throw new MigrationError(`${where} threw (${messageOf(cause)}).`, { cause });
    }
    if (isThenable(value)) {
      value.then(undefined, () => {});
      throw new MigrationError(`${where} gave a promise. A migration can't be async.`);
    }
    if (typeof value !== 'object' || value === null) {
      throw new MigrationError(
        `${where} gave ${value === null ? 'null' : typeof value}. Return the new state.`,
      );
    }
  }
  try {
    return closeTree(value as object, opened.deleted);
  } catch (cause) {
    const problem = cause instanceof CodecError ? cause.describe('state') : messageOf(cause);
    throw new MigrationError(`${state} can't be stored after its migrations: ${problem}.`, {
      cause,
    });
  }
}

function openTree(tree: Json): { value: unknown; deleted: [string, Json][] } {
  const isFields = isRecord(tree) && (tree[TAG] ?? 'Object') === 'Object';
  if (!isFields) return { value: decode(tree), deleted: [] };
  const fields = Object.entries(storedFields(tree));
  const kept = fields.filter(([, field]) => !isDeleted(field));
  return {
    value: Object.fromEntries(kept.map(([key, field]) => [key, decode(field)])),
    deleted: fields.filter(([, field]) => isDeleted(field)),
  };
}

/** A field that a tool deleted stays deleted, rather than get its default back. */
function closeTree(value: object, deleted: [string, Json][]): Json {
  const encoder = new Encoder(Infinity);
  if (isCollection(value)) return encoder.encode(value);
  const fields = encoder.fields(value);
  for (const [key, mark] of deleted) if (!Object.hasOwn(fields, key)) setOwn(fields, key, mark);
  return fieldsTree(fields);
}
