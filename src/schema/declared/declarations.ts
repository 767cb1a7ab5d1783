import {
  type ClassSignature,
  classSignatureOf,
  type FieldShape,
  type TypeShape,
} from '../../core/signature.js';
import { lineageOf, type AbstractConstructor } from '../../core/types.js';
import { descriptionsOf } from '../../decorators/metadata.js';
import {
  appliesTo,
  needsGroup,
  type OwnRecords,
  ownRecordsOf,
  type RuleRecord,
  type TransformRecord,
  type TypeRecord,
} from './library-metadata.js';
import { mappedFields } from './mapped-types.js';
import { type ReadRule, readRule } from './rule-meanings.js';
import { type ApiRecord, apiRecordsOf } from './swagger-metadata.js';

export type Definitions = Record<string, TypeShape> | undefined;

/** All that decorators, reflection and the source say about one field or parameter. */
export interface Declaration {
  property: string;
  key: string;
  rules: ReadRule[];
  transforms: TransformRecord[];
  /** It has `@IsOptional` or a `?`. */
  optional: boolean;
  exposed?: boolean;
  excluded?: boolean;
  /** Its `@Expose` names groups. */
  grouped?: boolean;
  /** From `@Describe` or `@Param`. */
  description?: string | undefined;
  type?: TypeRecord | undefined;
  /** From `@ApiProperty`. */
  api?: ApiRecord | undefined;
  /** The `type` of `@Param`. */
  given?: unknown;
  reflected?: unknown;
  source?: FieldShape | undefined;
  definitions?: Definitions;
}

type Fields = Map<string, Declaration>;

const SCALARS = new Set<unknown>(['string', 'number', 'boolean']);

/** A field of which nothing is known yet. It has every key, so that all declarations have one shape. */
export function blankDeclaration(property: string): Declaration {
  return {
    property,
    key: property,
    rules: [],
    transforms: [],
    optional: false,
    exposed: false,
    excluded: false,
    grouped: false,
    description: undefined,
    type: undefined,
    api: undefined,
    given: undefined,
    reflected: undefined,
    source: undefined,
    definitions: undefined,
  };
}

/** A class's fields by name, with what they inherit. */
export function declarationsOf(type: AbstractConstructor, isResult = false): Fields {
  const fields: Fields = new Map();
  let onlyExposed = false;
  for (const ancestor of lineageOf(type)) {
    const records = ownRecordsOf(ancestor);
    for (const origin of mappedFields(ancestor, records.rules, (from) =>
      declarationsOf(from, isResult),
    ))
      addMapped(fields, origin);
    addSource(fields, classSignatureOf(ancestor));
    addRules(fields, records.rules);
    addTransformerRecords(fields, records, isResult);
    addEach(fields, apiRecordsOf(ancestor), (field, api) => (field.api = { ...field.api, ...api }));
    addEach(
      fields,
      descriptionsOf(ancestor.prototype as object),
      (field, text) => (field.description = text),
    );
    if (records.excluded?.has(undefined)) onlyExposed = true;
    else if (records.exposed?.has(undefined)) onlyExposed = false;
  }
  fields.forEach((field) => {
    // Reflection is slow, and adds nothing to a scalar that the source names.
    if (!SCALARS.has(field.source?.type?.kind)) {
      field.reflected =
        Reflect.getMetadata('design:type', type.prototype as object, field.property) ??
        field.reflected;
    }
    if (field.grouped || (onlyExposed && !field.exposed)) field.excluded = true;
    if (isOnlyDocumented(field) && field.api![isResult ? 'writeOnly' : 'readOnly'])
      field.excluded = true;
  });
  return fields;
}

/** Whether nothing but `@ApiProperty` declares the field. */
export function isOnlyDocumented({ api, source, rules, exposed, type }: Declaration): boolean {
  return api !== undefined && !source && rules.length === 0 && !exposed && !type;
}

function fieldOf(fields: Fields, property: string): Declaration {
  let field = fields.get(property);
  if (!field) fields.set(property, (field = blankDeclaration(property)));
  return field;
}

function addEach<T>(
  fields: Fields,
  records: ReadonlyMap<string | undefined, T> | undefined,
  add: (field: Declaration, record: T) => void,
): void {
  records?.forEach((record, name) => name !== undefined && add(fieldOf(fields, name), record));
}

/** A mapped type copies the libraries' records itself. This adds the rest. */
function addMapped(fields: Fields, origin: Declaration): void {
  const { property, source, definitions, description, optional, excluded, api, reflected } = origin;
  Object.assign(fieldOf(fields, property), {
    source,
    definitions,
    description,
    optional,
    excluded,
    api,
    reflected,
  });
}

function addSource(fields: Fields, signature: ClassSignature | undefined): void {
  signature?.fields.forEach((source) => {
    const field = fieldOf(fields, source.name);
    const inherited = field.source;
    field.source = inherited
      ? {
          ...source,
          description: source.description ?? inherited.description,
          type: source.type ?? inherited.type,
          check: source.type ? source.check : inherited.check,
        }
      : source;
    if (source.type || !inherited) field.definitions = signature.definitions;
    field.optional = source.optional;
  });
}

function addRules(fields: Fields, records: readonly RuleRecord[]): void {
  const byField = new Map<string, ReadRule[]>();
  records.forEach((record) => {
    const own = byField.get(record.propertyName);
    // Decorators run from the bottom up. This puts them back as they were written.
    if (own) own.unshift(readRule(record));
    else byField.set(record.propertyName, [readRule(record)]);
  });
  addEach(fields, byField, addOwnRules);
}

function addOwnRules(field: Declaration, own: ReadRule[]): void {
  const inherited = field.rules;
  field.rules =
    inherited.length > 0
      ? [...inherited.filter((rule) => !own.some((one) => replaces(one, rule))), ...own]
      : own;
  if (own.some(allowsAbsence)) field.optional = true;
  else if (own.some(demandsPresence)) field.optional = false;
}

function addTransformerRecords(
  fields: Fields,
  { types, transforms, exposed, excluded }: OwnRecords,
  isResult: boolean,
): void {
  addEach(fields, types, (field, record) => (field.type = record));
  addEach(fields, transforms, (field, records) => {
    const running = records.filter((record) => appliesTo(isResult, record) && !needsGroup(record));
    field.transforms.push(...running.reverse());
  });
  addEach(fields, exposed, (field, record) => {
    field.grouped = needsGroup(record);
    if (!appliesTo(isResult, record)) return;
    field.key = record.options?.name ?? field.property;
    field.exposed = true;
  });
  addEach(fields, excluded, (field, record) => (field.excluded ||= appliesTo(isResult, record)));
}

export function demandsPresence({ name, each }: ReadRule): boolean {
  return name === 'isDefined' && !each;
}

function allowsAbsence({ name, each }: ReadRule): boolean {
  return name === 'isOptional' || (name === 'isEmpty' && !each);
}

/** A subclass adds to its parent's rules. It replaces the same rule, its conditions, and any rule for another type. */
function replaces(own: ReadRule, inherited: ReadRule): boolean {
  if (own.type === 'conditionalValidation' && inherited.type === own.type) return true;
  if (!own.each !== !inherited.each) return false;
  if (own.name !== undefined && own.name === inherited.name) return true;
  const [ours, theirs] = [own.meaning?.type, inherited.meaning?.type].map((type) =>
    type === 'integer' ? 'number' : type,
  );
  return ours !== undefined && theirs !== undefined && ours !== theirs;
}
