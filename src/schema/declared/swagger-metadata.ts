// What @nestjs/swagger's decorators, and its plugin for `nest build`, have recorded of a class.

import { type AbstractConstructor, isRecord } from '../../core/types.js';

const NAMES = 'swagger/apiModelPropertiesArray';
const PROPERTY = 'swagger/apiModelProperties';
const PLUGIN_FACTORY = '_OPENAPI_METADATA_FACTORY';

/** The options of `@ApiProperty`, as it stores them. */
export interface ApiRecord {
  description?: string;
  /** A class, a function that gives one, a list of one, or the name of a JSON type. */
  type?: unknown;
  isArray?: boolean;
  items?: ApiRecord;
  enum?: unknown;
  example?: unknown;
  examples?: unknown;
  required?: unknown;
  nullable?: boolean;
  readOnly?: boolean;
  writeOnly?: boolean;
}

/** By field, what a class itself declares. A decorator wins over the plugin. */
export function apiRecordsOf(type: AbstractConstructor): Map<string, ApiRecord> | undefined {
  const prototype = type.prototype as object;
  // A class that only describes its parent's fields anew has no list of its own.
  const names = Reflect.getMetadata(NAMES, prototype) as string[] | undefined;
  const hasPlugin = Object.hasOwn(type, PLUGIN_FACTORY);
  if (!names && !hasPlugin) return undefined;

  const generated: unknown = hasPlugin && Reflect.get(type, PLUGIN_FACTORY)();
  const records = new Map(
    Object.entries(isRecord(generated) ? generated : {}) as [string, ApiRecord][],
  );
  for (const name of (names ?? []).map((marked) => marked.slice(':'.length))) {
    const own = Reflect.getOwnMetadata(PROPERTY, prototype, name) as ApiRecord | undefined;
    if (own) records.set(name, { ...records.get(name), ...own });
  }
  return records;
}
