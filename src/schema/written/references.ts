import { unescape } from 'node:querystring';
import { isRecord, type Json, type JsonSchema } from '../../core/types.js';

/** A schema's default, or that of the schema that it refers to. */
export function defaultOf(schema: unknown, base: JsonSchema): Json | undefined {
  if (!isRecord(schema)) return undefined;
  const { $ref } = schema;
  const holder = 'default' in schema || typeof $ref !== 'string' ? schema : lookUp($ref, base);
  return isRecord(holder) ? (holder['default'] as Json | undefined) : undefined;
}

/** Follows a JSON pointer or an anchor within one schema. */
export function lookUp(ref: string, base: JsonSchema): unknown {
  if (!ref.startsWith('#')) return undefined;
  if (ref !== '#' && !ref.startsWith('#/')) return findAnchor(ref, base);
  return ref
    .split('/')
    .slice(1)
    .map((step) => unescape(step).replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce<unknown>(
      (at, step) =>
        typeof at === 'object' && at !== null && Object.hasOwn(at, step)
          ? Reflect.get(at, step)
          : undefined,
      base,
    );
}

function findAnchor(ref: string, base: JsonSchema): unknown {
  const definitions = [base['$defs'], base['definitions']].filter(isRecord).flatMap(Object.values);
  return definitions.find(
    (one) => isRecord(one) && (one['$anchor'] === ref.slice(1) || one['$id'] === ref),
  );
}
