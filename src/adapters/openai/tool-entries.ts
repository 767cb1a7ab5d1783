import type { ModelRequest } from '../../agent/model.js';
import { listEntry } from '../../formats/list-entry.js';
import type { Fields, Target } from './wire.js';

/** A request's `tools` field. With no tools there is none, since some servers refuse `[]`. */
export function toolsField(
  { tools }: ModelRequest,
  format: 'openai' | 'openai-responses',
  { strict }: Target,
): Fields {
  if (tools.length === 0) return {};
  return {
    tools: tools.map(({ name, description, parameters }) => {
      if (strict)
        return listEntry({ name, description, schema: parameters, effect: 'write' }, format, true);
      return format === 'openai'
        ? { type: 'function', function: { name, description, parameters } }
        : { type: 'function', name, description, parameters, strict };
    }),
  };
}
