import { classSignatureOf, type FieldShape, type TypeShape } from '../../core/signature.js';
import type { AbstractConstructor } from '../../core/types.js';
import { descriptionsOf } from '../../decorators/metadata.js';
import {
  appliesToInput,
  ownRecordsOf,
  type RuleRecord,
  type TransformRecord,
  type TypeRecord,
} from './library-metadata.js';
import { meaningOf } from './rule-meanings.js';

export type Definitions = Record<string, TypeShape> | undefined;

/** All that decorators, reflection and the source say about one field or parameter. */
export interface Declaration {
  property: string;
  key: string;
  rules: RuleRecord[];
  transforms: TransformRecord[];
  /** It has `@IsOptional` or a `?`. */
  optional: boolean;
  exposed?: boolean;
  excluded?: boolean;
  /** From `@Describe` or `@Param`. */
  description?: string | undefined;
  type?: TypeRecord | undefined;
  /** The `type` of `@Param`. */
  given?: unknown;
  reflected?: unknown;
  source?: FieldShape | undefined;
  definitions?: Definitions;
}

/** A class and its ancestors, the oldest first. */
export function lineageOf(type: AbstractConstructor): AbstractConstructor[] {
  const parent: unknown = Object.getPrototypeOf(type);
  const inherits =
    typeof parent === 'function' && parent.prototype !== undefined && parent !== Object;
  return inherits ? [...lineageOf(parent as AbstractConstructor), type] : [type];
}

/** A class's fields by name, with what they inherit. */
export function declarationsOf(type: AbstractConstructor): Map<string, Declaration> {
  const fields = new Map<string, Declaration>();
  let onlyExposed = false;
  for (const ancestor of lineageOf(type)) {
    addOwn(ancestor, fields);
    const { excluded, exposed } = ownRecordsOf(ancestor);
    if (appliesToInput(excluded?.get(undefined))) onlyExposed = true;
    else if (exposed?.has(undefined)) onlyExposed = false;
  }
  for (const field of fields.values()) {
    field.reflected = Reflect.getMetadata('design:type', type.prototype as object, field.property);
    if (onlyExposed && !field.exposed) field.excluded = true;
  }
  return fields;
}

function addOwn(type: AbstractConstructor, fields: Map<string, Declaration>): void {
  const fieldOf = (property: string): Declaration => {
    const field = fields.get(property) ?? {
      property,
      key: property,
      rules: [],
      transforms: [],
      optional: false,
    };
    fields.set(property, field);
    return field;
  };
  const each = <T>(
    records: ReadonlyMap<string | undefined, T> | undefined,
    add: (field: Declaration, record: T) => void,
  ): void => records?.forEach((record, name) => name !== undefined && add(fieldOf(name), record));

  const signature = classSignatureOf(type);
  for (const source of signature?.fields ?? []) {
    const field = fieldOf(source.name);
    const inherited = field.source;
    field.source = { ...source, description: source.description ?? inherited?.description };
    if (source.type || !inherited) field.definitions = signature?.definitions;
    else field.source.type = inherited.type;
    field.optional = source.optional;
  }

  const { rules, types, transforms, exposed, excluded } = ownRecordsOf(type);
  const byField = new Map<string, RuleRecord[]>();
  // Decorators run from the bottom up. This puts them back as they were written.
  for (const rule of rules)
    byField.set(rule.propertyName, [rule, ...(byField.get(rule.propertyName) ?? [])]);
  each(byField, (field, own) => {
    field.rules = [
      ...field.rules.filter((rule) => !own.some((one) => replaces(one, rule))),
      ...own,
    ];
    if (own.some(allowsAbsence)) field.optional = true;
    else if (own.some((rule) => rule.name === 'isDefined' && !rule.each)) field.optional = false;
  });
  each(types, (field, record) => (field.type = record));
  each(transforms, (field, records) => field.transforms.push(...records.filter(appliesToInput)));
  each(exposed, (field, record) => {
    if (!appliesToInput(record)) return;
    Object.assign(field, {
      key: record.options?.name ?? field.property,
      exposed: true,
      excluded: false,
    });
  });
  each(excluded, (field, record) => (field.excluded ||= appliesToInput(record)));
  each(descriptionsOf(type.prototype as object), (field, text) => (field.description = text));
}

function allowsAbsence({ name, each }: RuleRecord): boolean {
  return name === 'isOptional' || (name === 'isEmpty' && !each);
}

/** A subclass adds to its parent's rules. It replaces the same rule, and any for another type. */
function replaces(own: RuleRecord, inherited: RuleRecord): boolean {
  if (!own.each !== !inherited.each) return false;
  if (own.name !== undefined && own.name === inherited.name) return true;
  const [ours, theirs] = [meaningOf(own)?.type, meaningOf(inherited)?.type].map((type) =>
    type === 'integer' ? 'number' : type,
  );
  return ours !== undefined && theirs !== undefined && ours !== theirs;
}
