// What only a class's own text tells. It may never have passed through the loader.
import type { Constructor } from '../core/types.js';
import { spells, tokenise, type Token } from '../loader/tokens.js';

/** Whether a function was written with `class`. Unlike any other's, its prototype is fixed. */
export function isClass(value: object): boolean {
  return Object.getOwnPropertyDescriptor(value, 'prototype')?.writable === false;
}

/** Whether a subclass's arguments go to its parent: it has no constructor, or one that passes them on. */
export function forwardsArguments(type: Constructor): boolean {
  const code = codeOf(type);
  // What it extends may have braces too, so its body is the last pair.
  const body = code.findLastIndex(({ value, depth }) => value === '{' && depth === 0);
  const start = code.findIndex(
    ({ value, depth }, at) =>
      at > body &&
      depth === 1 &&
      ['constructor', '"constructor"', "'constructor'"].includes(value) &&
      spells(code, at + 1, '(') &&
      !['.', '?.', 'static'].includes(code[at - 1]!.value),
  );
  if (start < 0) return true;
  const end = code.findIndex(({ value, depth }, at) => at > start && value === '}' && depth === 1);
  return code.slice(start, end).some((_, at, own) => spells(own, at, 'super', '(', '...'));
}

/** Whether a class uses `#private` members of its instances, as written or as tsc compiles them. */
export function usesPrivateMembers(type: Constructor): boolean {
  return codeOf(type).some(({ type: kind, value }, at, code) =>
    kind === 'PrivateIdentifier'
      ? spells(code, at - 2, 'this', '.')
      : kind === 'IdentifierName' && value.startsWith('__classPrivateField'),
  );
}

function codeOf(type: Constructor): Token[] {
  return tokenise(Function.prototype.toString.call(type)).code;
}
