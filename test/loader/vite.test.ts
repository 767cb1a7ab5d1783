import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKOUT, node, project, toolset } from './project.js';

const TESTS = `
import { Tool, ToolManager, Toolset } from 'decotool';
import { expect, test, vi } from 'vitest';
import { Prices } from '@/prices';

vi.mock('./lib/tax', () => ({ tax: () => 100 }));

test('discovery shares classes and mocks with the test', async () => {
  const providers = [{ token: Prices, useValue: { of: () => 2 } }];
  const tools = await ToolManager.create({ toolsets: ['./toolsets'], providers });
  expect((await tools.call('price', { sku: 'a' })).content).toBe('102');
});

type Size = 'outer';
test('a class in a callback has its signature, with the types around it', async () => {
  type Size = 'S' | 'M';
  @Toolset()
  class Local {
    /** Picks. */
    @Tool() pick(size: Size = 'M') { return size }
  }
  const tools = await ToolManager.create({ toolsets: [Local], tools: [double] });
  expect((await tools.call('pick')).content).toBe('M');
  expect((await tools.call('pick', { size: 'outer' })).success).toBe(false);
  expect((await tools.call('double', { n: 2 })).content).toBe('4');
});

test('a stack trace and a failed load give the line in the TypeScript', async () => {
  expect(new Error().stack).toContain('shop.test.ts:29');
  await expect(ToolManager.create({ toolsets: ['./broken.ts'] })).rejects.toThrow(/broken\\.ts:4/);
});

/** Doubles. */
function double(n: number) { return n * 2 }
`;

test("a user's vitest suite passes with the plugin", async () => {
  const root = project({
    'vitest.config.mjs': `import decotool from 'decotool/vite'; export default { plugins: [decotool()] };`,
    'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./lib/*"] } } }',
    'lib/prices.ts': 'export class Prices { of() { return 1 } }',
    'lib/tax.ts': 'export const tax = () => 0;',
    'broken.ts': `interface A {\n  a: 1;\n}\nthrow new Error('no');`,
    'toolsets/a.ts': Buffer.from(
      `\ufeff${toolset(
        `constructor(private prices: Prices) {} /** Price. */ @Tool() price(sku: string) { return this.prices.of() + tax() }`,
        `import { Prices } from '@/prices'; import { tax } from '../lib/tax.js';`,
      )}`,
      'utf16le',
    ),
    'shop.test.ts': TESTS,
  });
  const vitest = join(CHECKOUT, 'node_modules/vitest/vitest.mjs');
  const { stdout, stderr } = await node(root, vitest, 'run', '--no-color');
  expect(stdout + stderr).toContain('3 passed (3)');
});
