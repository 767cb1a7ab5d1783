import type { Compiled } from './compile.js';

/** Puts a line at the top of compiled code, though below a `#!` line, and keeps its map true. */
export function prependLine<T extends Compiled>(compiled: T, line: string): T {
  const code = compiled.code.split('\n');
  const mappings = compiled.map.mappings.split(';');
  const at = compiled.code.startsWith('#!') ? 1 : 0;
  return {
    ...compiled,
    code: code.toSpliced(at, 0, line).join('\n'),
    map: { ...compiled.map, mappings: mappings.toSpliced(at, 0, '').join(';') },
  };
}
