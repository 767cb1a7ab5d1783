// Nest's PartialType, PickType, OmitType and IntersectionType make a class that has copies of other
// classes' rules, and no link back to them. The loader adds one. Without it, the copies are traced.

import { classSignatureOf } from '../../core/signature.js';
import type { AbstractConstructor } from '../../core/types.js';
import { warn } from '../../core/warn.js';
import { authorOf, isCopy, type RuleRecord } from './library-metadata.js';

/** `decotool build` bakes this key and its value into users' JavaScript. */
const MAPPING = Symbol.for('decotool.mapped');

interface Mapping {
  kind: 'Partial' | 'Pick' | 'Omit' | 'Intersection';
  /** The arguments of the call that made the class. */
  args: [AbstractConstructor, ...unknown[]];
}

interface Origin {
  property: string;
  optional: boolean;
  rules: readonly unknown[];
}

type FieldsOf<Field> = (source: AbstractConstructor) => Map<string, Field>;

/** The declarations of the fields that a mapped type takes from other classes. Any other class has none. */
export function mappedFields<Field extends Origin>(
  type: AbstractConstructor,
  rules: readonly RuleRecord[],
  fieldsOf: FieldsOf<Field>,
): Field[] {
  const mapping = mappingOf(type);
  if (!mapping && !(rules[0] && isCopy(rules[0]))) return [];
  const fields = mapping ? namedFields(mapping, fieldsOf) : tracedFields(type, rules, fieldsOf);
  const isPartial = mapping ? mapping.kind === 'Partial' : type.name.startsWith('Partial');
  // Where two classes have a field, the first one's counts.
  return fields
    .filter((field) => field === fields.find(({ property }) => property === field.property))
    .map((field) => (isPartial ? { ...field, optional: true } : field));
}

/** The classes that the loader saw a mapped type being made from. */
export function mappedSources(type: AbstractConstructor): AbstractConstructor[] | undefined {
  const mapping = mappingOf(type);
  return mapping && sourcesOf(mapping);
}

/** Its name won't tell: it differs between Nest's versions, and an app's class may be a `PickList`. */
export function isMappedType(type: AbstractConstructor): boolean {
  return String(type).includes('inheritPropertyInitializers');
}

function mappingOf(type: AbstractConstructor): Mapping | undefined {
  return Object.hasOwn(type, MAPPING) ? (Reflect.get(type, MAPPING) as Mapping) : undefined;
}

function sourcesOf({ kind, args }: Mapping): AbstractConstructor[] {
  if (kind !== 'Intersection') return [args[0]];
  return args.filter((one): one is AbstractConstructor => typeof one === 'function');
}

function namedFields<Field extends Origin>(mapping: Mapping, fieldsOf: FieldsOf<Field>): Field[] {
  const { kind, args } = mapping;
  const fields = sourcesOf(mapping).flatMap((source) => [...fieldsOf(source).values()]);
  if (kind !== 'Pick' && kind !== 'Omit') return fields;
  const keys = new Set((args[1] as unknown[]).map(String));
  return fields.filter(({ property }) => keys.has(property) === (kind === 'Pick'));
}

/** A field was taken if its rules or its default were, or if the name says that all of its class was. */
function tracedFields<Field extends Origin>(
  type: AbstractConstructor,
  rules: readonly RuleRecord[],
  fieldsOf: FieldsOf<Field>,
): Field[] {
  const taken = new Map<AbstractConstructor, Set<string>>();
  for (const rule of rules.filter(isCopy)) {
    const author = authorOf(rule);
    if (author) taken.set(author, (taken.get(author) ?? new Set<string>()).add(rule.propertyName));
  }
  const defaults = Reflect.construct(type, []) as object;
  return [...taken].flatMap(([author, names]) => {
    const isWhole = type.name === `Partial${author.name}`;
    const fields = [...fieldsOf(author).values()];
    const isTaken = ({ property }: Field): boolean =>
      isWhole || names.has(property) || Object.hasOwn(defaults, property);
    const untraced = fields.find((field) => !isTaken(field) && field.rules.length === 0);
    if (untraced && classSignatureOf(author)) warnOfUntraced(type, author, untraced.property);
    return fields.filter(isTaken);
  });
}

const warned = new WeakSet<object>();

function warnOfUntraced(type: object, author: AbstractConstructor, property: string): void {
  if (warned.has(type)) return;
  warned.add(type);
  warn(
    `A mapped type of ${author.name} leaves out \`${property}\`, and any other field that has no rule, since ` +
      "decotool can't see whether it was picked. Build again with this version of decotool, or give the field a rule.",
  );
}
