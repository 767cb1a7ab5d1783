import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'rolldown';
import { beforeAll, expect, test } from 'vitest';
import { scratchFolder } from '../scratch-folder.js';
import { newProject } from './packed.js';
import { run } from './run.js';

const PROGRAM = `
  ToolManager.create().then(async (tools) => {
    const authenticate = () => ({ id: 'ann', roles: ['operator'] });
    const { fetch } = createConsole(tools, { authenticate, operators: ['operator'] });
    for (const [route, text] of [['script', 'Select all'], ['styles', '.toolbar'], ['audit.csv', '"time"']]) {
      const response = await fetch(new Request('http://localhost/?console=' + route));
      console.log((await response.text()).includes(text));
    }
  });`;
const SERVED = { status: 0, output: 'true\n'.repeat(3) };

let project: string;

beforeAll(() => {
  project = newProject([]);
  writeFileSync(
    join(project, 'app.mjs'),
    `import { ToolManager } from 'decotool'; import { createConsole } from 'decotool/console';${PROGRAM}`,
  );
  writeFileSync(
    join(project, 'app.cjs'),
    `const { ToolManager } = require('decotool'); const { createConsole } = require('decotool/console');${PROGRAM}`,
  );
});

test.each([['app.mjs'], ['app.cjs'], ['--no-experimental-require-module', 'app.cjs']])(
  'the installed console serves its assets under node %s',
  (...args) => expect(run(project, process.execPath, ...args)).toEqual(SERVED),
);

test('a minified CommonJS bundle serves them with no node_modules beside it', async () => {
  const folder = scratchFolder();
  await build({
    input: join(project, 'app.mjs'),
    platform: 'node',
    logLevel: 'silent',
    output: { file: join(folder, 'app.cjs'), format: 'cjs', minify: true, codeSplitting: false },
  });
  expect(run(folder, process.execPath, 'app.cjs')).toEqual(SERVED);
});
