import { Ajv2020 } from 'ajv/dist/2020.js';
import { Type } from 'class-transformer';
import * as v from 'class-validator';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { plain, type Probe, probe } from './probe.js';

const SEED = 20_261_225;
const ajv = new Ajv2020({ strict: false, ownProperties: true });

class Part {
  @v.IsIn(['a', 'b']) kind!: string;
  @v.IsOptional() @v.IsInt() @v.Min(0) @v.Max(3) count?: number;
  @v.IsOptional() @v.ArrayMaxSize(2) @Type(() => Part) parts?: Part[];
}

class Whole {
  @v.Length(1, 3) text!: string;
  @v.IsOptional() @v.Matches(/^[a-c]*$/) code?: string;
  @v.IsOptional() @v.IsPositive() price?: number;
  @v.IsOptional() @v.IsBoolean() flag?: boolean;
  @v.IsOptional() @v.IsString({ each: true }) @v.ArrayUnique() tags?: string[];
  @v.IsOptional() @v.ValidateNested() part?: Part;
}

const texts = fc.oneof(
  fc.constantFrom(
    'a',
    'b',
    'A',
    '',
    '1',
    'true',
    '[]',
    '{}',
    'null',
    '😀😀',
    "',}",
    '```',
    '<|x|>',
  ),
  fc.string({ unit: 'binary', maxLength: 4 }),
);
const scalars = fc.oneof(texts, fc.constantFrom(null, true, false, -1, 0, 1, 2, 2.5, 4));
const mostly = <T>(usual: fc.Arbitrary<T>): fc.Arbitrary<unknown> =>
  fc.oneof({ arbitrary: usual, weight: 9 }, { arbitrary: scalars, weight: 1 });
const { part } = fc.letrec((tie) => ({
  part: fc.record(
    {
      kind: mostly(fc.constantFrom('a', 'b')),
      count: mostly(fc.integer({ min: 0, max: 4 })),
      parts: fc.oneof({ maxDepth: 2 }, fc.constant([]), fc.array(tie('part'), { maxLength: 3 })),
    },
    { requiredKeys: ['kind'] },
  ),
}));
const wholes = fc
  .record(
    {
      text: mostly(texts),
      code: mostly(fc.constantFrom('', 'abc', 'cab', 'd')),
      price: mostly(fc.constantFrom(0.5, 7)),
      flag: mostly(fc.boolean()),
      tags: mostly(fc.array(texts, { maxLength: 2 })),
      part: mostly(part),
    },
    { requiredKeys: ['text'] },
  )
  .map(plain);

/** Valid input runs untouched. Anything else is refused, or repaired into something valid. */
async function expectAgreement(
  tool: Probe,
  isValid: (value: unknown) => boolean,
  value: unknown,
): Promise<boolean> {
  const result = await tool.send(JSON.stringify(value));
  const valid = isValid(value);
  expect(result.success && !result.repairs, result.content).toBe(valid);
  if (valid) expect(plain(result.received)).toEqual(value);
  else if (result.success) expect(isValid(plain(result.received))).toBe(true);
  else expect(result.error.code).toBe('VALIDATION_ERROR');
  return valid;
}

async function eachKind(): Promise<Probe[]> {
  const fromClass = await probe(Whole);
  const schema = structuredClone(fromClass.schema);
  return [fromClass, await probe(schema), await probe(z.fromJSONSchema(schema))];
}

test("Ajv on a class's schema agrees with its validator, and repair leaves valid input unchanged", async () => {
  const tool = await probe(Whole);
  const isValid = ajv.compile(tool.schema);
  let valid = 0;
  await fc.assert(
    fc.asyncProperty(
      wholes,
      async (value) => void (valid += Number(await expectAgreement(tool, isValid, value))),
    ),
    { seed: SEED, numRuns: 1500 },
  );
  expect(valid).toBeGreaterThan(150);
  expect(valid).toBeLessThan(1350);
});

test('a random JSON Schema is followed as Ajv follows it', async () => {
  const { schema, json } = fc.letrec<{ schema: unknown; json: unknown }>((tie) => {
    const inner = tie('schema');
    const keys = fc.constantFrom('a', 'b', 'c');
    const some = fc.array(inner, { minLength: 1, maxLength: 2 });
    const types = fc.constantFrom(
      'string',
      'integer',
      'number',
      'boolean',
      'null',
      'array',
      'object',
    );
    const leaf = fc.oneof(
      fc.boolean(),
      fc.record(
        {
          type: fc.uniqueArray(types, { minLength: 1, maxLength: 2 }),
          minimum: fc.constant(1),
          maxLength: fc.constant(1),
        },
        { requiredKeys: [] },
      ),
      fc.record({ enum: fc.uniqueArray(scalars, { minLength: 1, maxLength: 3 }) }),
    );
    return {
      schema: fc.oneof(
        { maxDepth: 3 },
        leaf,
        fc.record(
          {
            type: fc.constant('object'),
            properties: fc.dictionary(keys, inner),
            required: fc.uniqueArray(keys, { maxLength: 1 }),
            additionalProperties: leaf,
            minProperties: fc.constant(1),
          },
          { requiredKeys: ['properties'] },
        ),
        fc.record(
          {
            type: fc.constant('array'),
            items: inner,
            prefixItems: some,
            uniqueItems: fc.boolean(),
          },
          { requiredKeys: ['items'] },
        ),
        fc.dictionary(fc.constantFrom('anyOf', 'oneOf', 'allOf'), some, { minKeys: 1, maxKeys: 1 }),
      ),
      json: fc.oneof(
        { maxDepth: 2 },
        scalars,
        fc.array(tie('json'), { maxLength: 2 }),
        fc.dictionary(keys, tie('json')),
      ),
    };
  });
  await fc.assert(
    fc.asyncProperty(
      schema,
      fc.array(json, { minLength: 20, maxLength: 20 }),
      async (inner, values) => {
        const written = plain({
          type: 'object',
          properties: { value: inner },
          required: ['value'],
        }) as object;
        const tool = await probe(written);
        const isValid = ajv.compile(written);
        for (const value of values) await expectAgreement(tool, isValid, plain({ value }));
      },
    ),
    { seed: SEED, numRuns: 120 },
  );
});

test('no proper prefix of an object runs', async () => {
  const tool = await probe({ type: 'object' });
  const forms = fc.constantFrom<(value: unknown) => string>(
    (value) => JSON.stringify(value),
    (value) => JSON.stringify(value, null, 1),
    (value) => JSON.stringify(JSON.stringify(value)),
    (value) => `\`\`\`json\n${JSON.stringify(value)}\n\`\`\``,
  );
  await fc.assert(
    fc.asyncProperty(wholes, forms, async (value, form) => {
      const text = form(value);
      await tool.accept(text);
      for (let length = 1; length < text.length; length++)
        await tool.refuse(text.slice(0, length), 'INVALID_JSON');
    }),
    { seed: SEED, numRuns: 60 },
  );
});

test('any text gives exactly one result, and never an internal error', async () => {
  const tools = await eachKind();
  const pieces = fc.constantFrom(
    ...'{}[]",:\'\\\n'.split(''),
    '"text"',
    'part',
    'None',
    '1e999',
    '```',
    '<|end|>',
    'arguments',
  );
  const damaged = fc.tuple(wholes, fc.nat(60), fc.nat(3), pieces).map(([value, at, cut, piece]) => {
    const text = JSON.stringify(value);
    return text.slice(0, at) + piece + text.slice(at + cut);
  });
  const anyText = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.json(),
    damaged,
    fc.array(pieces).map((all) => all.join('')),
  );
  await fc.assert(
    fc.asyncProperty(anyText, async (text) => {
      for (const tool of tools) {
        const result = await tool.send(text);
        expect(result.success ? 'ran' : result.error.code).toMatch(
          /^(ran|INVALID_JSON|VALIDATION_ERROR)$/,
        );
      }
    }),
    { seed: SEED, numRuns: 1000 },
  );
});
