import type { ToolFormat } from '../../core/formats.js';

interface Limits {
  properties: number;
  levels: number;
  enumValues: number;
  /** Of all names and listed values together. */
  characters: number;
  /** The characters of one enum, where it has more than so many values. */
  longEnum: { values: number; characters: number };
}

/** What one provider's strict mode takes. */
export interface StrictDialect {
  /** Whether it takes this constraint on a value of this type. */
  takes(type: string, keyword: string, value: unknown): boolean;
  /** Whether every key must be required, with `null` standing for an absent one. */
  requiresEveryKey: boolean;
  /** Whether `type` may stand beside `enum` and `const`. */
  typesLiterals: boolean;
  recursion: boolean;
  /** What may not stand in a listed string. */
  refusedInValues: RegExp | undefined;
  limits: Limits | undefined;
}

const FORMATS: unknown[] = [
  'date-time',
  'time',
  'date',
  'duration',
  'email',
  'hostname',
  'ipv4',
  'ipv6',
  'uuid',
];
const NUMBER_BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'];

const OPENAI: StrictDialect = {
  takes(type, keyword, value) {
    if (type === 'number' || type === 'integer') return NUMBER_BOUNDS.includes(keyword);
    if (type === 'array') return keyword === 'minItems' || keyword === 'maxItems';
    if (type !== 'string') return false;
    if (keyword === 'format') return FORMATS.includes(value);
    if (keyword === 'pattern') return isPlainPattern(String(value));
    return keyword === 'minLength' || keyword === 'maxLength';
  },
  requiresEveryKey: true,
  typesLiterals: true,
  recursion: true,
  refusedInValues: /[\n\r"]/,
  limits: {
    properties: 5000,
    levels: 10,
    enumValues: 1000,
    characters: 120_000,
    longEnum: { values: 250, characters: 15_000 },
  },
};

const ANTHROPIC: StrictDialect = {
  takes(type, keyword, value) {
    if (type === 'array') return keyword === 'minItems' && (value === 0 || value === 1);
    return (
      type === 'string' && keyword === 'format' && (value === 'uri' || FORMATS.includes(value))
    );
  },
  requiresEveryKey: false,
  typesLiterals: false,
  recursion: false,
  refusedInValues: undefined,
  limits: undefined,
};

/** Gemini and MCP have no strict mode. */
export const STRICT_DIALECTS: Partial<Record<ToolFormat, StrictDialect>> = {
  openai: OPENAI,
  'openai-responses': OPENAI,
  anthropic: ANTHROPIC,
};

/** A pattern becomes a grammar, which has no lookaround, backreference, boundary or `\p`. */
function isPlainPattern(pattern: string): boolean {
  const tokens = pattern.match(/\\.|\(\?<?[=!]/gs) ?? [];
  return !tokens.some((token) => /^\(|^\\[1-9kbBpP]/.test(token));
}
