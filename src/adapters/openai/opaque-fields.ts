import { isRecord } from '../../core/types.js';
import type { Fields } from './wire.js';

/** Fields that stream as prose, where a piece may well equal what came before it. */
const PROSE = /reasoning|thinking/;

/** Adds a piece's fields, other than the `known` ones, to those gathered so far, in place. */
export function gatherOpaque(
  gathered: Fields,
  piece: Fields,
  known: readonly string[] = [],
): Fields {
  for (const [key, value] of Object.entries(piece)) {
    if (value === null || known.includes(key)) continue;
    const joined = Object.hasOwn(gathered, key) ? join(key, gathered[key], value) : value;
    // Assigning to a key named __proto__ would change the prototype.
    Object.defineProperty(gathered, key, { value: joined, enumerable: true, writable: true });
  }
  return gathered;
}

function join(key: string, before: unknown, piece: unknown): unknown {
  if (typeof before === 'string' && typeof piece === 'string') {
    return piece === before && !PROSE.test(key) ? before : before + piece;
  }
  if (Array.isArray(before) && Array.isArray(piece)) {
    for (const item of piece) before.push(item);
    return before;
  }
  return isRecord(before) && isRecord(piece) ? gatherOpaque(before, piece) : piece;
}
