import { isRecord } from '../../core/types.js';
import type { Fields } from './wire.js';

/** Fields that stream as prose, where a piece may well equal what came before it. */
const PROSE = /reasoning|thinking/;

/** Adds a piece's fields, other than the `known` ones, to those gathered so far. */
export function gatherOpaque(
  gathered: Fields,
  piece: Fields,
  known: readonly string[] = [],
): Fields {
  let all = gathered;
  for (const [key, value] of Object.entries(piece)) {
    if (value === null || known.includes(key)) continue;
    all = { ...all, [key]: Object.hasOwn(all, key) ? join(key, all[key], value) : value };
  }
  return all;
}

function join(key: string, before: unknown, piece: unknown): unknown {
  if (typeof before === 'string' && typeof piece === 'string') {
    return piece === before && !PROSE.test(key) ? before : before + piece;
  }
  if (Array.isArray(before) && Array.isArray(piece)) return before.concat(piece);
  return isRecord(before) && isRecord(piece) ? gatherOpaque(before, piece) : piece;
}
