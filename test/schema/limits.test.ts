import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { IsObject } from 'class-validator';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { classWith, probe } from './probe.js';

const run = promisify(execFile);
const HOSTILE = fileURLToPath(new URL('fixtures/hostile.js', import.meta.url));

const nest = (levels: number): object => (levels === 1 ? {} : { value: nest(levels - 1) });

describe.each([
  ['an argument class', classWith(Object, IsObject())],
  ['a JSON Schema', { type: 'object' }],
  ['a Zod schema', z.object({ value: z.unknown() })],
])('with %s', (_name, parameters) => {
  const forms = (value: object): unknown[] => [value, JSON.stringify(value)];

  test('depth is allowed up to the limit, as text or as a value', async () => {
    const tool = await probe(parameters, { limits: { argumentDepth: 5 } });
    for (const args of forms(nest(5))) await tool.accept(args);
    for (const args of forms(nest(6)))
      expect(await tool.refuse(args, 'LIMIT_EXCEEDED')).toContain('5 levels');
  });

  test('size is counted in UTF-8 bytes, as text or as a value', async () => {
    const args = { value: { a: ['日本語', 12, null], b: {} } };
    const bytes = Buffer.byteLength(JSON.stringify(args));
    const roomy = await probe(parameters, { limits: { argumentBytes: bytes } });
    const tight = await probe(parameters, { limits: { argumentBytes: bytes - 1 } });
    for (const form of forms(args)) {
      expect(await roomy.accept(form)).toEqual(args);
      expect(await tight.refuse(form, 'LIMIT_EXCEEDED')).toContain(`${bytes - 1} bytes`);
    }
  });

  test('a cycle, and a value that shares its parts a billion times, are refused', async () => {
    const tool = await probe(parameters);
    const cycle: Record<string, unknown> = {};
    cycle['value'] = cycle;
    expect(await tool.refuse(cycle, 'LIMIT_EXCEEDED')).toContain('deeper');
    const shared = Array.from({ length: 30 }).reduce((inner) => ({ a: inner, b: inner }), {});
    expect(await tool.refuse({ value: shared }, 'LIMIT_EXCEEDED')).toContain('larger');
  });

  test('a value that is not JSON data is refused with its path', async () => {
    const tool = await probe(parameters);
    expect(await tool.refuse({ value: { a: new Map() } })).toContain(
      'value.a: expected JSON data, got a Map',
    );
    expect(await tool.refuse('{"value":{"a":[1e999]}}')).toContain('value.a[0]');
  });
});

test('JSON text inside a string counts towards the depth', async () => {
  const tool = await probe(classWith(Object, IsObject()), { limits: { argumentDepth: 5 } });
  await expect(
    tool.refuse({ value: JSON.stringify(nest(5)) }, 'LIMIT_EXCEEDED'),
  ).resolves.toContain('5 levels');
});

test('hostile input gets a short refusal under a 256 MB heap', { timeout: 300_000 }, async () => {
  const { stdout } = await run(process.execPath, ['--max-old-space-size=256', HOSTILE]);
  const outcomes = JSON.parse(stdout) as {
    name: string;
    code: string;
    expected: string;
    bytes: number;
  }[];
  expect(outcomes.length).toBeGreaterThan(40);
  for (const { name, code, expected, bytes } of outcomes) {
    expect(code, name).toBe(expected);
    expect(bytes, name).toBeLessThan(3072);
  }
});

test('arguments are read where the host forbids code generation', async () => {
  const program = `
    import { defineTool, ToolManager } from 'decotool';
    const parameters = { properties: { n: { type: 'integer' } }, additionalProperties: false };
    const echo = defineTool({ name: 'echo', description: 'Echoes.', parameters, run: (args) => args });
    const tools = await ToolManager.create({ tools: [echo] });
    for (const args of [{ n: '1' }, { m: 1 }]) console.log((await tools.call('echo', args)).content);`;
  const flags = ['--disallow-code-generation-from-strings', '--input-type=module'];
  const { stdout } = await run(process.execPath, [...flags, '--eval', program]);
  expect(stdout).toMatch(/^\{"n":1\}\n.*m: unknown key/);
});

test('unions that nest and share their shape take linear time', async () => {
  const option = (key: string): object => ({
    type: 'object',
    properties: { value: { $ref: '#/$defs/node' }, [key]: { type: 'integer' } },
  });
  const tool = await probe({
    properties: { value: { $ref: '#/$defs/node' } },
    $defs: { node: { anyOf: [option('a'), option('b'), option('c')] } },
  });
  // Three options at each of 60 levels would never finish.
  const text = `${'{"value":'.repeat(60)}1${'}'.repeat(60)}`;
  expect(await tool.refuse(text)).toContain('got 1');
});
