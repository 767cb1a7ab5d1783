// Runs one project under each toolchain, and holds the results to the table in docs/toolchains.md.
// TOOLCHAIN_NODES lists the Node programs to run it with, separated as in PATH.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { CHECKOUT, newProject } from './packed.js';

type Report = { tools: unknown; content: string } | { refusal: string };

const NODES = process.env.TOOLCHAIN_NODES?.split(delimiter) ?? [process.execPath];
const FIXTURE = join(CHECKOUT, 'test/package/fixtures/toolchains');
const CLI = 'node_modules/decotool/dist/cli/bin.js';
const VITEST = ['node_modules/vitest/vitest.mjs', 'run'];

/** The table's columns: a setup, the answer that shows its overrides applied, and a refusal's fix. */
const SETUPS = [
  ['decorators', '7 EUR', /@inject|@Param/],
  ['signatures', '7 EUR', /@Tool\(|@Param|@inject/],
  ['function', '7 EUR', /decotool\/register/],
  ['own-folder', '7 EUR', /@Tool\(|@Param|@inject|string token/],
  ['source-by-class', '7 EUR', /string token.*decotool\/register/s],
  ['source-by-token', '1 EUR', /string token/],
] as const;

const QUOTE = {
  name: 'quote',
  description: 'Quote a price.',
  parameters: {
    type: 'object',
    properties: {
      size: { type: 'string', enum: ['small', 'large'], description: 'The size of the box.' },
    },
    required: ['size'],
    additionalProperties: false,
  },
};

let root: string;

function run(node: string, setup: string, args: string[], folder = ''): string {
  const { VITEST: _vitest, ...env } = process.env;
  const { status, stdout, stderr } = spawnSync(node, args, {
    cwd: join(root, folder),
    env: { ...env, SETUP: setup },
    encoding: 'utf8',
  });
  // Not even a warning.
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return stdout;
}

function program(args: string[], folder?: string) {
  return (node: string, setup: string): Report => JSON.parse(run(node, setup, args, folder));
}

function vitest(...args: string[]) {
  return (node: string, setup: string): Report => {
    rmSync(join(root, 'report.json'), { force: true });
    run(node, setup, [...VITEST, ...args]);
    return JSON.parse(readFileSync(join(root, 'report.json'), 'utf8'));
  };
}

const TOOLCHAINS: Record<string, (node: string, setup: string) => Report> = {
  'The CLI': (node, setup) => {
    const cli = (...args: string[]) =>
      JSON.parse(run(node, setup, [CLI, ...args, '--json', '--config', `src/setups/${setup}.ts`]));
    return { tools: cli('list'), content: cli('call', 'quote', '{"size":"small"}')[0].content };
  },
  '`decotool/register`': program(['--import', 'decotool/register', 'src/main.ts']),
  '`decotool build`': program(['built/main.js']),
  'vitest with `decotool/vite`': vitest('--config', 'plugin.config.ts'),
  'vitest alone': vitest(),
  'tsc 5.9': program(['tsc5/main.js']),
  'tsc 7': program(['tsc7/main.js']),
  tsx: program(['--import', 'tsx', 'src/main.ts']),
  'tsx, CommonJS project': program(['--import', 'tsx', 'src/main.ts'], 'commonjs'),
};

function documented(toolchain: string): string[] {
  const rows = readFileSync(join(CHECKOUT, 'docs/toolchains.md'), 'utf8')
    .split('\n')
    .map((line) =>
      line
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    );
  return (
    rows.find((row) => row[0] === toolchain && row.length === SETUPS.length + 1)?.slice(1) ?? []
  );
}

beforeAll(() => {
  root = newProject([
    'typescript@7',
    'typescript5@npm:typescript@5.9',
    'tsx@4',
    'vitest@4',
    '@types/node@20',
  ]);
  cpSync(FIXTURE, root, { recursive: true });
  writeFileSync(join(root, 'package.json'), '{ "type": "module" }');
  for (const name of ['src', 'tsconfig.json']) {
    cpSync(join(FIXTURE, name), join(root, 'commonjs', name), { recursive: true });
  }
  writeFileSync(join(root, 'commonjs/package.json'), '{}');

  const compile = (...args: string[]) =>
    execFileSync(process.execPath, args, { cwd: root, stdio: ['ignore', 2, 2] });
  compile(CLI, 'build', 'src', '--out', 'built');
  compile('node_modules/typescript5/bin/tsc', '--outDir', 'tsc5');
  compile('node_modules/typescript/bin/tsc', '--outDir', 'tsc7');
  // The plugin's type has to fit Vite's.
  const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext'];
  compile('node_modules/typescript5/bin/tsc', ...options, 'plugin.config.ts');
});

describe.each(NODES)('with %s', (node) => {
  describe.each(Object.entries(TOOLCHAINS))('%s', (toolchain, start) => {
    test.each(SETUPS.map((setup, column) => [...setup, column] as const))(
      'the setup %s does what the manual says',
      (setup, content, fix, column) => {
        const outcomes: Record<string, unknown> = {
          works: { tools: [{ type: 'function', function: QUOTE }], content },
          error: { refusal: expect.stringMatching(fix) },
        };
        expect(start(node, setup)).toEqual(outcomes[documented(toolchain)[column] ?? '']);
      },
    );
  });
});
