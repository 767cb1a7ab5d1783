import { isRecord, type JsonSchema } from '../../core/types.js';
import { listOf, propertiesOf } from '../../schema/dialects/subschemas.js';
import { casesOf, type Case } from './schema-cases.js';
import { show, takesValue, tighterRules } from './tighter-rules.js';

/** One change to a shared type shows at every path that leads to it. */
const MOST_CHANGES = 100;

interface Change {
  /** Such as `.items[].sku`, from the value that was compared. */
  path: string;
  problem: string;
}

/** How a change reads, for arguments and for a result. */
interface Wording {
  subject: string;
  values(lost: string): string;
  type(from: string, to: string): string;
  listed(values: string): string;
  rule(rule: string, before: string | undefined): string;
  required: string;
}

const FOR_ARGUMENTS: Wording = {
  subject: 'The argument object',
  values: (lost) => `no longer takes ${lost}`,
  type: (from, to) => `took ${from}, and now takes ${to}`,
  listed: (values) => `now takes only ${values}`,
  rule: (rule, before) => `now has ${rule}${before ? ` (it was ${before})` : ''}`,
  required: 'is now required',
};

const FOR_RESULTS: Wording = {
  subject: 'The result',
  values: (added) => `may now be ${added}`,
  type: (now, before) => `was ${before}, and may now be ${now}`,
  listed: (values) => `may now be other than ${values}`,
  rule: (rule) => `no longer keeps to ${rule}`,
  required: 'may now be missing',
};

interface Comparison {
  oldRoot: JsonSchema;
  nextRoot: JsonSchema;
  /** OpenAI's strict mode requires every key, and lists an optional one as nullable. */
  nullIsAbsent: boolean;
  says: Wording;
  /** The changes of each pair so far. One that a recursive schema comes back to has none yet. */
  compared: Map<string, Change[]>;
}

/** Describes each way in which `next` refuses arguments that `old` took. */
export function narrowings(old: JsonSchema, next: JsonSchema, nullIsAbsent: boolean): string[] {
  return describe(
    { oldRoot: old, nextRoot: next, nullIsAbsent, says: FOR_ARGUMENTS, compared: new Map() },
    '',
  );
}

/**
 * Describes each way in which a result may now surprise a caller that expects `saved`. It is the same
 * comparison with the sides swapped: the saved schema has to take every result of today's.
 */
export function resultChanges(saved: JsonSchema, now: JsonSchema | undefined): string[] {
  if (!now) return ['Its result no longer has a schema.'];
  return describe(
    { oldRoot: now, nextRoot: saved, nullIsAbsent: false, says: FOR_RESULTS, compared: new Map() },
    'result',
  );
}

function describe(how: Comparison, root: string): string[] {
  const changes = compare(how.oldRoot, how.nextRoot, how);
  const sentences = changes.map(({ path, problem }) => {
    const subject = path ? `\`${(root + path).replace(/^\./, '')}\`` : how.says.subject;
    return `${subject} ${problem}.`;
  });
  return [...new Set(sentences)];
}

function compare(old: unknown, next: unknown, how: Comparison, skipNull = false): Change[] {
  const pair = JSON.stringify([old ?? true, next ?? true, skipNull]);
  const known = how.compared.get(pair);
  if (known) return known;
  how.compared.set(pair, []);
  const offered = casesOf(next, how.nextRoot);
  const changes = casesOf(old, how.oldRoot)
    .filter(({ type }) => !skipNull || type !== 'null')
    .flatMap((each) => compareCase(each, offered, how))
    .slice(0, MOST_CHANGES);
  how.compared.set(pair, changes);
  return changes;
}

function compareCase(old: Case, offered: Case[], how: Comparison): Change[] {
  if (old.values) {
    const lost = old.values.filter(
      (value) => !offered.some((next) => takesValue(next, value, old)),
    );
    return lost.length > 0 ? here(how.says.values(lost.map(show).join(', '))) : [];
  }
  const candidates = offered.filter(
    ({ type }) => type === old.type || (type === 'number' && old.type === 'integer'),
  );
  if (candidates.length === 0) {
    const types = [...new Set(offered.map(({ type }) => type))].join(' or ') || 'nothing';
    return here(how.says.type(old.type, types));
  }
  // One branch of a union that still fits is enough. Otherwise the nearest explains it best.
  return candidates
    .map((next) => compareRules(old, next, how))
    .reduce((best, changes) => (changes.length < best.length ? changes : best));
}

function compareRules(old: Case, next: Case, how: Comparison): Change[] {
  if (next.values) return here(how.says.listed(show(next.values)));
  return [
    ...tighterRules(old, next).flatMap((keyword) => {
      const before = keyword in old.schema ? show(old.schema[keyword]) : undefined;
      return here(how.says.rule(`${keyword} ${show(next.schema[keyword])}`, before));
    }),
    ...(old.type === 'object' ? compareProperties(old.schema, next.schema, how) : []),
    ...(old.type === 'array' ? compareItems(old.schema, next.schema, how) : []),
  ];
}

function compareProperties(old: JsonSchema, next: JsonSchema, how: Comparison): Change[] {
  const isResult = how.says === FOR_RESULTS;
  const [ours, theirs] = [propertiesOf(old), propertiesOf(next)];
  const [before, after] = isResult ? [theirs, ours] : [ours, theirs];
  const removed = Object.keys(before).filter((name) => !Object.hasOwn(after, name));
  const declared = Object.keys(before).flatMap((name) =>
    under(
      `.${name}`,
      removed.includes(name)
        ? here('was removed')
        : compare(ours[name], theirs[name], how, how.nullIsAbsent),
    ),
  );
  const wasRequired = requiredOf(old, how.oldRoot, how);
  const required = requiredOf(next, how.nextRoot, how)
    .filter((name) => !wasRequired.includes(name) && !removed.includes(name))
    .flatMap((name) => under(`.${name}`, here(how.says.required)));
  const closes = next.additionalProperties === false && old.additionalProperties !== false;
  // A result may gain keys.
  if (closes && isResult) return [...declared, ...required];
  const others = closes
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
