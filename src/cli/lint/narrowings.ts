import { isRecord, type JsonSchema } from '../../core/types.js';
import { listOf, propertiesOf } from '../../schema/dialects/subschemas.js';
import { casesOf, type Case } from './schema-cases.js';
import { show, takesValue, tighterRules } from './tighter-rules.js';

interface Change {
  /** Such as `.items[].sku`, from the value that was compared. */
  path: string;
  problem: string;
}

interface Comparison {
  oldRoot: JsonSchema;
  nextRoot: JsonSchema;
  /** OpenAI's strict mode requires every key, and lists an optional one as nullable. */
  nullIsAbsent: boolean;
  /** The pairs under comparison further up. A recursive schema comes back to one. */
  open: Set<string>;
}

/** Describes each way in which `next` refuses arguments that `old` took. */
export function narrowings(old: JsonSchema, next: JsonSchema, nullIsAbsent: boolean): string[] {
  const changes = compare(old, next, {
    oldRoot: old,
    nextRoot: next,
    nullIsAbsent,
    open: new Set(),
  });
  const sentences = changes.map(({ path, problem }) => {
    const subject = path ? `\`${path.replace(/^\./, '')}\`` : 'The argument object';
    return `${subject} ${problem}.`;
  });
  return [...new Set(sentences)];
}

function compare(old: unknown, next: unknown, how: Comparison, skipNull = false): Change[] {
  const pair = JSON.stringify([old ?? true, next ?? true]);
  if (how.open.has(pair)) return [];
  how.open.add(pair);
  const offered = casesOf(next, how.nextRoot);
  const changes = casesOf(old, how.oldRoot)
    .filter(({ type }) => !skipNull || type !== 'null')
    .flatMap((each) => compareCase(each, offered, how));
  how.open.delete(pair);
  return changes;
}

function compareCase(old: Case, offered: Case[], how: Comparison): Change[] {
  if (old.values) {
    const lost = old.values.filter(
      (value) => !offered.some((next) => takesValue(next, value, old)),
    );
    return lost.length > 0 ? here(`no longer takes ${lost.map(show).join(', ')}`) : [];
  }
  const candidates = offered.filter(
    ({ type }) => type === old.type || (type === 'number' && old.type === 'integer'),
  );
  if (candidates.length === 0) {
    const types = [...new Set(offered.map(({ type }) => type))].join(' or ') || 'nothing';
    return here(`took ${old.type}, and now takes ${types}`);
  }
  // One branch of a union that still fits is enough. Otherwise the nearest explains it best.
  return candidates
    .map((next) => compareRules(old, next, how))
    .reduce((best, changes) => (changes.length < best.length ? changes : best));
}

function compareRules(old: Case, next: Case, how: Comparison): Change[] {
  if (next.values) return here(`now takes only ${show(next.values)}`);
  return [
    ...tighterRules(old, next).flatMap(here),
    ...(old.type === 'object' ? compareProperties(old.schema, next.schema, how) : []),
    ...(old.type === 'array' ? compareItems(old.schema, next.schema, how) : []),
  ];
}

function compareProperties(old: JsonSchema, next: JsonSchema, how: Comparison): Change[] {
  const wasRequired = requiredOf(old, how.oldRoot, how);
  const properties = propertiesOf(next);
  const declared = Object.entries(propertiesOf(old)).flatMap(([name, schema]) => {
    const changes = Object.hasOwn(properties, name)
      ? compare(schema, properties[name], how, how.nullIsAbsent)
      : here('was removed');
    return under(`.${name}`, changes);
  });
  const required = requiredOf(next, how.nextRoot, how)
    .filter((name) => !wasRequired.includes(name))
    .flatMap((name) => under(`.${name}`, here('is now required')));
  const others =
    next.additionalProperties === false && old.additionalProperties !== false
      ? here("no longer takes keys that it doesn't list")
      : under('.*', compare(old.additionalProperties, next.additionalProperties, how));
  return [...declared, ...required, ...others];
}

function compareItems(old: JsonSchema, next: JsonSchema, how: Comparison): Change[] {
  const [oldTuple, nextTuple] = [listOf(old.prefixItems), listOf(next.prefixItems)];
  const positions = Array.from({ length: Math.max(oldTuple.length, nextTuple.length) }, (_, at) =>
    under(`[${at}]`, compare(oldTuple[at] ?? old.items, nextTuple[at] ?? next.items, how)),
  );
  return [...positions.flat(), ...under('[]', compare(old.items, next.items, how))];
}

function requiredOf(schema: JsonSchema, root: JsonSchema, how: Comparison): string[] {
  const takesNull = (property: unknown): boolean =>
    isRecord(property) && casesOf(property, root).some(({ type }) => type === 'null');
  return listOf(schema.required)
    .map(String)
    .filter((name) => !how.nullIsAbsent || !takesNull(propertiesOf(schema)[name]));
}

function here(problem: string): Change[] {
  return [{ path: '', problem }];
}

function under(step: string, changes: Change[]): Change[] {
  return changes.map(({ path, problem }) => ({ path: step + path, problem }));
}
