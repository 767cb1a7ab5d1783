import type { StandardSchemaV1 } from '@modelcontextprotocol/server';
import { tryParseJson } from '../../../core/json.js';
import { contentOf } from '../../../core/serialise.js';
import type { ServerSdk } from './sdk.js';

const validators = new WeakMap<object, StandardSchemaV1>();

/** A result's value: its data if `content` was only cut or added to, or else what `content` says. */
export function declaredValue(data: unknown, content: string): unknown {
  const whole = contentOf(data, Infinity);
  // JSON text has no line break, and a notice starts on a line of its own.
  const [first = '', notice = ''] = content.split('\n', 2);
  const isOnlyCut = notice.startsWith('[truncated') && whole.startsWith(first);
  if (isOnlyCut || content.includes(whole)) return tryParseJson(whole);
  return tryParseJson(content) ?? tryParseJson(first);
}

/** It judges as the official client will, which would throw and hide that the tool ran. */
export function fits(value: unknown, schema: object, sdk: ServerSdk): boolean {
  const validator = validators.get(schema) ?? sdk.fromJsonSchema(schema);
  validators.set(schema, validator);
  return 'value' in validator['~standard'].validate(value);
}
