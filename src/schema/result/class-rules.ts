// What class-transformer's decorators make of a result. `instanceToPlain` itself would overflow on a
// cycle, change a discriminated object, take apart a `URL` or a `Decimal`, and know of only one copy's rules.

import { type AbstractConstructor, isRecord, lineageOf, setOwn } from '../../core/types.js';
import {
  appliesTo,
  needsGroup,
  ownRecordsOf,
  type TransformRecord,
  type TypeRecord,
} from '../declared/library-metadata.js';
import { CLASS_TO_PLAIN, runTransforms } from '../declared/transforms.js';
import { transformedArguments } from '../parse/read-transformed.js';

type Data = Record<string, unknown>;

interface FieldRules {
  name: string;
  exposed: boolean;
  excluded: boolean;
  grouped: boolean;
  transforms: TransformRecord[];
  type: TypeRecord | undefined;
}

interface ClassRules {
  fields: Map<string, FieldRules>;
  onlyExposed: boolean;
}

/** The forms that `@Type` has led to, by class. A value keeps its form, so that a cycle still shows as one. */
type Forms = Map<unknown, Map<object, unknown>>;

const known = new WeakMap<object, ClassRules | undefined>();
const CONVERTERS = new Map<unknown, (value: never) => unknown>([
  [String, String],
  [Number, Number],
  [Boolean, Boolean],
  [Date, (value: string) => new Date(value)],
]);

/**
 * An object as its class's rules show it, or the object itself if there are none. The objects inside
 * are left for the caller to ask about. `type` is a class that it is declared to have.
 */
export function plainForm(value: object, type?: AbstractConstructor, forms?: Forms): unknown {
  const own = rulesOf(value);
  const declared = type && !(value instanceof type) ? rulesOfClass(type) : undefined;
  const rules = declared ?? own;
  const { toJSON } = value as { toJSON?: unknown };
  if (!rules) {
    if (typeof toJSON !== 'function' || value instanceof Date) return value;
    const copy: unknown = toJSON.call(value);
    const shown = withoutHidden(copy, value);
    return shown === copy ? value : shown;
  }

  const json: unknown = typeof toJSON === 'function' ? toJSON.call(value) : value;
  if (!isRecord(json)) return json;
  if (json !== value && !own) return plainForm({ ...json }, type, forms);

  const form: Data = {};
  const names = new Set(Object.keys(json));
  if (json === value) rules.fields.forEach(({ exposed }, name) => exposed && names.add(name));
  for (const name of names) {
    const field = rules.fields.get(name);
    if (json !== value && !Object.is(json[name], Reflect.get(value, name))) {
      // `toJSON` made this one, perhaps by the rules, so they mustn't apply twice.
      const property = propertyNamed(rules, name);
      if (!isHidden(rules, property) && !isHidden(own, property))
        setOwn(form, name, withoutHidden(json[name], Reflect.get(value, property)));
    } else if (!isHidden(rules, name) && !(declared && name in value && isHidden(own, name))) {
      if (!field && !declared) copyField(form, name, value);
      else defineLazily(form, field?.name ?? name, () => typedValue(value, name, field, forms));
    }
  }
  return form;
}

/**
 * An ORM's `toJSON` copies the entities inside into plain objects. This takes out of such a copy what
 * the objects in the same places of its source hide. It gives the copy itself if that is nothing.
 */
export function withoutHidden(copy: unknown, source: unknown, open = new Set<object>()): unknown {
  if (copy === source || !isObject(copy) || !isObject(source) || open.has(copy)) return copy;
  if (!Array.isArray(copy) && Object.getPrototypeOf(copy) !== Object.prototype) return copy;
  // A collection, such as a `Set` of related rows, is copied as a list.
  const isCollection = Array.isArray(copy) && Symbol.iterator in source && !('next' in source);
  const owner = isCollection ? Array.from(source as Iterable<unknown>) : source;
  open.add(copy);
  const entries = Object.entries(copy);
  const kept = entries
    .filter(([key]) => !hides(owner, key))
    .map(
      ([key, one]) =>
        [key, isObject(one) ? withoutHidden(one, Reflect.get(owner, key), open) : one] as const,
    );
  open.delete(copy);
  if (
    kept.length === entries.length &&
    kept.every(([, one], at) => Object.is(one, entries[at]![1]))
  )
    return copy;
  return Array.isArray(copy) ? kept.map(([, one]) => one) : Object.fromEntries(kept);
}

function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

/** A field's value by the rules of its object's class. `key` may be the name that `@Expose` gives it. */
export function shownValue(owner: object, key: string): unknown {
  const rules = rulesOf(owner);
  if (!rules) return Reflect.get(owner, key);
  const property = propertyNamed(rules, key);
  return isHidden(rules, property)
    ? undefined
    : typedValue(owner, property, rules.fields.get(property));
}

/** A field's value after `transforms`, or, if there are none, after those of its object's class. */
export function transformedValue(
  owner: object,
  property: string,
  transforms: readonly TransformRecord[] = [],
): unknown {
  const rules = rulesOf(owner);
  const field = rules?.fields.get(property);
  const hidden = isHidden(rules, property);
  let value: unknown = hidden ? undefined : Reflect.get(owner, property);
  if (typeof value === 'function' && field?.exposed) value = value.call(owner);
  if (transforms.length === 0 && field && !hidden && (value !== undefined || field.exposed))
    transforms = field.transforms;
  // A tool that returns its arguments would otherwise parse or convert them a second time.
  if (transformedArguments.has(owner))
    transforms = transforms.filter((record) => !appliesTo(false, record));
  return runTransforms(transforms, property, value, owner, CLASS_TO_PLAIN);
}

/** Whether the rules of an object's class leave a field out. */
function hides(owner: object, property: string): boolean {
  return isHidden(rulesOf(owner), property);
}

function isHidden(rules: ClassRules | undefined, property: string): boolean {
  const field = rules?.fields.get(property);
  return !!(field?.excluded || field?.grouped || (rules?.onlyExposed && !field?.exposed));
}

function propertyNamed({ fields }: ClassRules, key: string): string {
  for (const [property, { name }] of fields) if (name === key) return property;
  return key;
}

/** A getter may throw, and is then the reader's to report. */
function copyField(form: Data, name: string, owner: object): void {
  const descriptor = Object.getOwnPropertyDescriptor(owner, name);
  if (descriptor && 'value' in descriptor) setOwn(form, name, descriptor.value);
  else defineLazily(form, name, () => Reflect.get(owner, name));
}

/** What is never read, such as the rest of a result that is cut short, is never worked out. */
function defineLazily(form: Data, name: string, get: () => unknown): void {
  Object.defineProperty(form, name, { get, enumerable: true, configurable: true });
}

function typedValue(
  owner: object,
  property: string,
  field: FieldRules | undefined,
  forms: Forms = new Map(),
): unknown {
  const value = transformedValue(owner, property, field?.transforms);
  const record = field?.type;
  if (!record || transformedArguments.has(owner)) return value;
  const named = record.typeFunction?.({ newObject: {}, object: owner, property });
  const { property: tagKey = '', subTypes = [] } = record.options?.discriminator ?? {};

  const typed = (one: unknown): unknown => {
    if (one === null || one === undefined) return one;
    if (Array.isArray(one) || one instanceof Set) return Array.from(one, typed);
    if (one instanceof Map) return new Map(Array.from(one, ([key, item]) => [key, typed(item)]));
    const convert = CONVERTERS.get(named);
    if (convert) return convert(one as never);
    if (!isRecord(one)) return one;
    const subType =
      subTypes.find((each) => each.value === one.constructor) ??
      subTypes.find((each) => each.name === one[tagKey]);
    const type = (subType?.value ?? named) as AbstractConstructor;
    const tag = subType && one[tagKey] === undefined && { [tagKey]: subType.name };
    if (typeof type !== 'function' || (one instanceof type && !tag)) return one;

    const made = forms.get(type) ?? new Map<object, unknown>();
    forms.set(type, made);
    if (!made.has(one)) {
      const form = plainForm(one, type, forms);
      made.set(one, tag && isRecord(form) ? { ...form, ...tag } : form);
    }
    return made.get(one);
  };
  return typed(value);
}

function rulesOf(value: object): ClassRules | undefined {
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype === Object.prototype || typeof prototype?.constructor !== 'function')
    return undefined;
  return rulesOfClass(prototype.constructor as AbstractConstructor);
}

function rulesOfClass(type: AbstractConstructor): ClassRules | undefined {
  if (!known.has(type)) known.set(type, readRules(type));
  return known.get(type);
}

/** As in the library, a decorator on the class itself isn't inherited, and a name holds in both directions. */
function readRules(type: AbstractConstructor): ClassRules | undefined {
  const fields = new Map<string, FieldRules>();
  let onlyExposed = false;
  const each = <T>(
    records: ReadonlyMap<string | undefined, T> | undefined,
    add: (field: FieldRules, record: T, property: string) => unknown,
  ): void =>
    records?.forEach((record, name) => {
      if (name === undefined) return;
      const blank = { name, exposed: false, excluded: false, grouped: false, type: undefined };
      if (!fields.has(name)) fields.set(name, { ...blank, transforms: [] });
      add(fields.get(name)!, record, name);
    });

  for (const { types, transforms, exposed, excluded } of lineageOf(type).map(ownRecordsOf)) {
    each(types, (field, record) => (field.type = record));
    each(excluded, (field, record) => (field.excluded ||= appliesTo(true, record)));
    each(transforms, (field, records) =>
      field.transforms.push(
        ...records.filter((record) => appliesTo(true, record) && !needsGroup(record)).reverse(),
      ),
    );
    each(exposed, (field, record, property) => {
      field.name = record.options?.name || property;
      field.grouped = needsGroup(record);
      field.exposed ||= appliesTo(true, record);
    });
    onlyExposed = !!excluded?.has(undefined) && !exposed?.has(undefined);
  }
  return fields.size > 0 || onlyExposed ? { fields, onlyExposed } : undefined;
}
