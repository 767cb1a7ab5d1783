import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { defineTool, ToolManager } from 'decotool';
import { toStrictJsonSchema } from 'openai/lib/transform';
import { afterAll, expect, test } from 'vitest';
import { readDeclarations, type Arguments, type Schema } from './bfcl-data.js';

// Whether an answer fits its schema is judged apart from the code under test.
const judge = new Ajv2020({ strict: false, validateFormats: false });
const counts = new Map<string, number>();
const count = (what: string) => counts.set(what, (counts.get(what) ?? 0) + 1);

const cases = await Promise.all(
  readDeclarations(join(process.env.PUBLIC_DATA!, 'bfcl')).map(async (declaration) => {
    const { name, description, parameters } = declaration;
    const tool = defineTool({ name, description, parameters, run: (args) => args });
    const tools = await ToolManager.create({ tools: [tool] });
    const fits = judge.compile(parameters);
    const send = async (args: unknown) => {
      const call = { id: 'call_1', function: { name, arguments: JSON.stringify(args) } };
      return (await tools.callTools([call]))[0]!;
    };
    return {
      ...declaration,
      tools,
      send,
      fitting: declaration.answers.filter((each) => fits(each)),
    };
  }),
);

afterAll(() => {
  const lines = [...counts].map(([what, number]) => `${String(number).padStart(6)}  ${what}\n`);
  process.stdout.write(`\nBFCL\n${lines.join('')}\n`);
});

test('every declaration registers and is listed in every format', () => {
  expect(cases.length).toBeGreaterThan(0);
  for (const { id, tools, answers } of cases) {
    for (const format of ['openai', 'openai-responses', 'anthropic', 'gemini', 'mcp'] as const) {
      expect(tools.listTools({ format, strict: true }), id).toHaveLength(1);
    }
    expect(answers.length, id).toBeGreaterThan(0);
    count('declarations registered');
  }
});

test('every answer that fits its schema arrives intact', async () => {
  for (const { id, parameters, answers, fitting, send } of cases) {
    for (const answer of answers) {
      const result = await send(answer);
      count('accepted answers run');
      if (!fitting.includes(answer)) {
        if (result.success) count('break their own schema, and are repaired');
        else if (result.error.code === 'VALIDATION_ERROR')
          count('break their own schema, and are refused');
        else expect.soft(result.error.code, id).toBe('VALIDATION_ERROR');
        continue;
      }
      const intact = result.success && !result.repairs && isIntact(result.data, answer, parameters);
      expect.soft(intact, `${id}: ${JSON.stringify(answer)} gave ${result.content}`).toBe(true);
      if (intact) count('fit their schema, and arrive intact');
    }
  }
});

test('an answer is refused when any required argument is removed', async () => {
  for (const { id, parameters, fitting, send } of cases) {
    for (const answer of fitting) {
      for (const name of parameters.required ?? []) {
        const result = await send({ ...answer, [name]: undefined });
        const refused = !result.success && result.error.code === 'VALIDATION_ERROR';
        expect.soft(refused && result.content.includes(name), `${id} without ${name}`).toBe(true);
        if (refused) count('calls with a required argument removed, and refused');
      }
    }
  }
});

test("OpenAI's conversion changes no strict schema, and the answers still get through", async () => {
  for (const { id, tools, parameters, fitting, send } of cases) {
    const entry = tools.listTools({ strict: true })[0]!.function;
    if (!entry.strict) {
      count('listed with strict: false');
      continue;
    }
    const strict: Schema = entry.parameters;
    expect(toStrictJsonSchema(strict), id).toEqual(strict);
    count('strict schemas that toStrictJsonSchema leaves unchanged');

    const fitsStrict = judge.compile(strict);
    for (const answer of fitting) {
      const sent = withNulls(answer, strict);
      const result = await send(sent);
      const passes =
        fitsStrict(sent) && result.success && isIntact(result.data, answer, parameters);
      expect.soft(passes, `${id}: ${JSON.stringify(sent)} gave ${result.content}`).toBe(true);
      if (passes) count('answers in strict form that arrive intact');
    }
  }
});

/** Whether all that was sent arrived, with nothing added but the schema's defaults. */
function isIntact(arrived: unknown, sent: unknown, schema: Schema = {}): boolean {
  if (Array.isArray(sent) && Array.isArray(arrived)) {
    return (
      sent.length === arrived.length &&
      sent.every((item, index) => isIntact(arrived[index], item, schema.items))
    );
  }
  if (!isObject(sent) || !isObject(arrived)) return isDeepStrictEqual(arrived, sent);
  return Object.keys({ ...sent, ...arrived }).every((key) => {
    const property = schema.properties?.[key];
    return isIntact(arrived[key], key in sent ? sent[key] : property?.default, property);
  });
}

/** An answer as a model in strict mode writes it: with null for each key that it leaves out. */
function withNulls(value: unknown, schema: Schema = {}): unknown {
  if (Array.isArray(value)) return value.map((item) => withNulls(item, schema.items));
  if (!isObject(value)) return value;
  const keys = Object.keys({ ...schema.properties, ...value });
  return Object.fromEntries(
    keys.map((key) => [key, withNulls(value[key] ?? null, schema.properties?.[key])]),
  );
}

function isObject(value: unknown): value is Arguments {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
