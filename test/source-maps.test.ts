import { expect, test } from 'vitest';
import { node, project } from './loader/project.js';

test("a stack trace through the core's bundle names the TypeScript file", async () => {
  const root = project({
    'main.mjs': `import { ToolManager } from 'decotool'; await ToolManager.create({ providers: [{}] });`,
  });
  const { stderr } = await node(root, '--enable-source-maps', 'main.mjs');
  expect(stderr).toMatch(/at checkProvider \(.*wiring[\\/]providers\.ts:\d+/);
});
