type Schema = Record<string, unknown>;

const text = { type: 'string' };
const object = (properties: Schema, required = Object.keys(properties)): Schema => ({
  type: 'object',
  properties,
  required,
});
const kind = (name: string, field: string): Schema =>
  object({ kind: { const: name }, [field]: text });

/** Properties that both strict modes can express, each with a value that it accepts. */
export const EXPRESSIBLE: [name: string, schema: Schema, value: unknown][] = [
  ['a bounded integer', { type: 'integer', minimum: 1, maximum: 9, default: 2 }, 3],
  ['a pattern', { type: 'string', pattern: '^SKU-\\d+$', minLength: 5 }, 'SKU-1'],
  ['a lookahead', { type: 'string', pattern: '^(?!x)' }, 'a'],
  ['two patterns', { type: 'string', allOf: [{ pattern: 'a' }, { pattern: 'b' }] }, 'ab'],
  ['an unsupported format', { type: 'string', format: 'uri' }, 'urn:a:b'],
  ['an enum', { type: 'string', enum: ['a', 'b'], title: 'Letter' }, 'a'],
  ['an enum of mixed types', { enum: ['a', 1, true] }, 1],
  ['a constant', { const: 'a' }, 'a'],
  ['a list of types', { type: ['string', 'integer'], minimum: 1, maxLength: 3 }, 4],
  ['a set', { type: 'array', items: text, uniqueItems: true, minItems: 2 }, ['a', 'b']],
  ['a tuple', { type: 'array', prefixItems: [text, { type: 'number' }], items: false }, ['a', 1]],
  ['a negation', { type: 'string', not: { const: 'x' } }, 'a'],
  [
    'a tagged union',
    { oneOf: [kind('card', 'number'), kind('bank', 'iban')] },
    { kind: 'bank', iban: 'x' },
  ],
  [
    'a union with shared properties',
    { ...object({ id: text }), anyOf: [kind('card', 'number'), kind('bank', 'iban')] },
    { id: '1', kind: 'bank', iban: 'x' },
  ],
  ['an intersection', { allOf: [object({ a: text }), object({ b: text })] }, { a: '1', b: '2' }],
  [
    'a choice of required keys',
    { ...object({ a: text, b: text }, ['a']), anyOf: [{ required: ['a'] }, { required: ['b'] }] },
    { a: '1', b: '2' },
  ],
  ['a list of objects', { type: 'array', items: object({ a: text }) }, [{ a: '1' }]],
  [
    'keys named like keywords',
    object({ pattern: text, $ref: text, allOf: text }),
    { pattern: 'a', $ref: 'b', allOf: 'c' },
  ],
];

/** Properties that neither strict mode can express. */
export const INEXPRESSIBLE: [name: string, schema: Schema | boolean][] = [
  ['any value', {}],
  ['the schema true', true],
  ['an object with no keys listed', { type: 'object' }],
  ['a map', { type: 'object', additionalProperties: text }],
  ['an object that is declared open', { ...object({ a: text }), additionalProperties: true }],
  ['keys by pattern', { type: 'object', patternProperties: { '^a': text } }],
  ['a list of anything', { type: 'array' }],
  ['an enum of objects', { enum: [{ a: 1 }] }],
  ['a required key that is not declared', object({ a: text }, ['b'])],
  [
    'a key that only a condition declares',
    { ...object({ a: text }), dependentSchemas: { a: object({ b: text }) } },
  ],
];
