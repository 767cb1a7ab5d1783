import type { Compiler, Type } from './compiler.js';

const CASES: Record<string, string> = {
  Uppercase: '[^a-z]*',
  Lowercase: '[^A-Z]*',
  Capitalize: '(?:[^a-z][\\s\\S]*)?',
  Uncapitalize: '(?:[^A-Z][\\s\\S]*)?',
};
const ANY_TEXT = '[\\s\\S]*';

/** The regular expression for a type's values when written as text, or undefined for any text. */
export function textPattern(compiler: Compiler, type: Type): string | undefined {
  const { TypeFlags } = compiler.enums;
  const patternOf = (part: Type): string => {
    if (part.flags & TypeFlags.Number) return '-?\\d+(?:\\.\\d+)?(?:[eE][+-]?\\d+)?';
    if (part.flags & TypeFlags.BigInt) return '-?\\d+';
    if (part.flags & TypeFlags.StringMapping) return CASES[part.getSymbol()!.name] ?? ANY_TEXT;
    if (!(part.flags & TypeFlags.TemplateLiteral)) return ANY_TEXT;
    const { texts } = part as Type & { texts: string[] };
    const gaps = compiler.members(part).map(patternOf);
    return texts
      .map((text, at) => text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&') + (gaps[at] ?? ''))
      .join('');
  };
  const pattern = patternOf(type);
  return pattern === ANY_TEXT ? undefined : `^${pattern}$`;
}
