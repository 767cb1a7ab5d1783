import { join } from 'node:path';
import decotool from 'decotool/unplugin';
import { build } from 'rolldown';
import { expect, test } from 'vitest';
import { node, project, toolset, type Files } from './project.js';

/** Bundles `main.ts` into one minified file, and runs that. */
async function bundled(files: Files, plugins = [decotool.rollup()]) {
  const root = project({
    'tsconfig.json': '{ "compilerOptions": { "experimentalDecorators": true } }',
    ...files,
  });
  await build({
    cwd: root,
    input: 'main.ts',
    platform: 'node',
    plugins,
    logLevel: 'silent',
    output: { file: join(root, 'out/main.cjs'), format: 'cjs', minify: true, codeSplitting: false },
  });
  return node(root, 'out/main.cjs');
}

const main = (body: string) => `import { join } from 'node:path';
import { ToolManager } from 'decotool';
ToolManager.create().then(async (tools) => { ${body} }).catch((error) => console.log(error.message));`;

test('discover and addFileTools take their files into the bundle', async () => {
  const { stdout, stderr } = await bundled({
    'toolsets/a.ts': toolset(
      '/** Shouts. */ @Tool() shout() { return colours.map(shout) }',
      `import * as colours from '../colours.json'; import * as shout from '../shout.cjs';`,
    ),
    'toolsets/drafts/b.ts': `throw new Error('This file is excluded.');`,
    'colours.json': '["red"]',
    'shout.cjs': 'module.exports = (text) => text.toUpperCase();',
    'sums.ts': '/** Adds. */ export function add(a: number, b = 1) { return a + b }',
    'main.ts': main(`await tools.discover(join(__dirname, 'toolsets'), { exclude: ['drafts/**'] });
      await tools.addFileTools([new URL('./sums.ts', import.meta.url)]);
      console.log((await tools.call('shout')).content, (await tools.call('add', { a: 2 })).content);`),
  });
  expect(stdout + stderr).toBe('["RED"] 3\n');
});

test("globs that can't be read at build time fail the build", async () => {
  const building = bundled({
    'toolsets/a.ts': '',
    'main.ts': main(
      `await tools.discover(join(__dirname, 'toolsets'), { include: process.argv });`,
    ),
  });
  await expect(building).rejects.toThrow(/main\.ts:3: .*as literals/);
});

test('with no plugin, state under a minified name is warned of', async () => {
  const { stderr } = await bundled(
    {
      'cart.ts': toolset(
        `@Tool('Adds.') add(@State(Cart) cart: Cart) {}`,
        'class Cart { size = 0 }',
      ),
      'main.ts': `import { Tools } from './cart'; ${main('tools.addTools([Tools]);')}`,
    },
    [],
  );
  expect(stderr).toMatch(/a minified name.*@Toolset\(\{ name/);
});
