// Nest's PartialType, PickType, OmitType and IntersectionType make a class that has copies of other
// classes' rules, and no link back to them. But its constructor makes an instance of each, lists that
// instance's fields, and copies the values of those that it keeps. Watching this tells which they are.

import { classSignatureOf } from '../../core/signature.js';
import type { AbstractConstructor } from '../../core/types.js';
import type { OwnRecords } from './library-metadata.js';

const MAPPED_NAME = /^(?:Partial|Pick|Omit|Intersection)/;

interface Origin {
  optional: boolean;
}

/** The declarations of the fields that a mapped type takes from other classes. Any other class has none. */
export function mappedFields<Field extends Origin>(
  type: AbstractConstructor,
  { rules }: OwnRecords,
  fieldsOf: (source: AbstractConstructor) => Map<string, Field>,
): Field[] {
  // The library's own records are instances of a class, and the copies are plain objects.
  const hasCopies = rules.length > 0 && Object.getPrototypeOf(rules[0]) === Object.prototype;
  if (!hasCopies && (!MAPPED_NAME.test(type.name) || classSignatureOf(type))) return [];

  const offered = new Set<unknown>();
  const listNames = Object.getOwnPropertyNames;
  const offerFields = (instance: object): string[] => {
    Object.getOwnPropertyNames = listNames;
    try {
      if (typeof instance !== 'object' || !instance.constructor) return listNames(instance);
      for (const [name, field] of fieldsOf(instance.constructor as AbstractConstructor)) {
        offered.add(field);
        Reflect.defineProperty(instance, name, {
          value: field,
          writable: true,
          configurable: true,
        });
      }
      return listNames(instance);
    } finally {
      Object.getOwnPropertyNames = offerFields;
    }
  };
  Object.getOwnPropertyNames = offerFields;
  try {
    const kept = Object.values(Reflect.construct(type, []) as object).filter((value) =>
      offered.has(value),
    ) as Field[];
    return type.name.startsWith('Partial')
      ? kept.map((field) => ({ ...field, optional: true }))
      : kept;
  } catch {
    // A constructor that throws is reported when the class is read.
    return [];
  } finally {
    Object.getOwnPropertyNames = listNames;
  }
}
