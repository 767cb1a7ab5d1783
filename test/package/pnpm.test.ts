// A real pnpm workspace, in which each package sees only its own dependencies.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { install, newFolder, packTarball } from './packed.js';
import { run } from './run.js';

const FILES = {
  'package.json': '{ "private": true }',
  'pnpm-workspace.yaml': 'packages: [apps/*, packages/*]',
  'packages/times/package.json': JSON.stringify({
    name: '@shop/times',
    exports: './src/index.ts',
    dependencies: { ms: '2.1.3', 'escape-string-regexp': '5.0.0' },
  }),
  'packages/times/src/index.ts': `import ms from 'ms';
    import escape from 'escape-string-regexp';
    export const wait = (text: string): string => escape(ms(text) + '.');`,
  'apps/api/src/main.ts': `import { wait } from '@shop/times';
    import { ToolManager } from 'decotool';
    import { NoteTools } from '../toolsets/notes.js';
    const tools = await ToolManager.create({ toolsets: [NoteTools] });
    console.log(wait('1w'), (await tools.call('add_note', { text: 'Milk' })).content);`,
};

let app: string;
let pnpm: (...args: string[]) => string;

beforeAll(() => {
  const program = join(install(['pnpm@10']), 'node_modules/.bin/pnpm');
  const root = newFolder();
  app = join(root, 'apps/api');
  // That version of ms knows no weeks.
  const dependencies = {
    decotool: `file:${packTarball()}`,
    '@shop/times': 'workspace:*',
    ms: '2.0.0',
  };
  const manifest = JSON.stringify({ name: 'api', type: 'module', dependencies });
  for (const [name, text] of Object.entries({ ...FILES, 'apps/api/package.json': manifest })) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  pnpm = (...args) => {
    const { status, output } = run(app, program, ...args);
    if (status !== 0) throw new Error(output);
    return output;
  };
  pnpm('install', '--no-frozen-lockfile');
});

test("init's advice is enough, and a build loads with a sibling's own dependencies", () => {
  const [, advice] = /pnpm (add .*)/.exec(pnpm('exec', 'decotool', 'init'))!;
  pnpm(...advice!.split(' '));
  const build = () => pnpm('exec', 'decotool', 'build', 'src', '--out', 'dist');
  const loaded = { status: 0, output: '604800000\\. Saved note 1.\n' };

  expect(build().match(/imports [\w-]+/g)).toEqual(['imports ms', 'imports escape-string-regexp']);
  expect(run(app, process.execPath, 'dist/main.js')).toEqual(loaded);

  pnpm('add', 'ms@2.1.3', 'escape-string-regexp@5.0.0');
  expect(build()).toBe('Built 3 files into dist.\n');
  expect(run(app, process.execPath, 'dist/main.js')).toEqual(loaded);
});
