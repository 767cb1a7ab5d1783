// How to build and start the fixture project under each host in the manual's table.
import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CHECKOUT, newFolder, newProject } from './packed.js';

export type Report = Record<string, unknown>;

export interface Host {
  /** Runs once, before the host's first setup. */
  build?(): void;
  start(node: string, setup: string): Report;
  /** Whether it depends on the version of Node, as module hooks do. */
  everyNode?: boolean;
}

const FIXTURE = join(CHECKOUT, 'test/package/fixtures/toolchains');
const CLI = 'node_modules/decotool/dist/cli/bin.js';
const NODE = process.execPath;
const PACKAGES = `typescript@7 typescript5@npm:typescript@5.9 @types/node@20 tsx@4 vitest@4 vite@7 jest@30
  esbuild@0.28 webpack@5 @rspack/core@2 rollup@4 next@16 react@19 react-dom@19 @types/react@19 bun@1 deno@2
  @rollup/plugin-node-resolve @rollup/plugin-commonjs @rollup/plugin-json @rollup/plugin-terser`;

let root: string;

/** Installs every host in one project, which has a CommonJS copy of itself inside. */
export function installHosts(): void {
  root = newProject(PACKAGES.split(/\s+/));
  cpSync(FIXTURE, root, { recursive: true });
  writeFileSync(join(root, 'package.json'), '{ "type": "module" }');
  for (const name of ['src', 'tsconfig.json']) {
    cpSync(join(FIXTURE, name), join(root, 'commonjs', name), { recursive: true });
  }
  const jest = { testRegex: 'spec.ts$', transform: { '^.+\\.(t|j)s$': 'decotool/jest' } };
  writeFileSync(join(root, 'commonjs/package.json'), JSON.stringify({ jest }));
}

function spawn(program: string, args: string[], cwd = root, setup = '') {
  const { VITEST: _vitest, NODE_ENV: _mode, ...rest } = process.env;
  const quiet = { NEXT_TELEMETRY_DISABLED: '1', DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' };
  const env = { ...rest, ...quiet, SETUP: setup };
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
  return { stdout, stderr };
}

/** Runs a setup, which may print not even a warning. */
function run(program: string, setup: string, args: string[], cwd = root): string {
  const { stdout, stderr } = spawn(program, args, cwd, setup);
  expect(stderr).toBe('');
  return stdout;
}

const read = (...path: string[]): Report => JSON.parse(readFileSync(join(root, ...path), 'utf8'));

function onNode(args: string[], build?: string[], folder = ''): Host {
  return {
    build: build && (() => void spawn(NODE, build)),
    start: (node, setup) => JSON.parse(run(node, setup, args, join(root, folder))),
    everyNode: true,
  };
}

function onRuntime(name: string, ...args: string[]): Host {
  return {
    start: (_node, setup) => JSON.parse(run(join(root, 'node_modules/.bin', name), setup, args)),
  };
}

function vitest(...args: string[]): Host {
  return {
    start(node, setup) {
      rmSync(join(root, 'report.json'), { force: true });
      run(node, setup, ['node_modules/vitest/vitest.mjs', 'run', 'report.test.ts', ...args]);
      return read('report.json');
    },
    everyNode: true,
  };
}

/** The bundle runs far from the project, with no node_modules. */
function bundled(bundler: string, name: string): Host {
  let folder: string;
  return {
    build() {
      folder = newFolder();
      spawn(NODE, ['bundle.mjs', bundler, `out/${bundler}/${name}`]);
      cpSync(join(root, 'out', bundler, name), join(folder, name));
      const code = readFileSync(join(folder, name), 'utf8');
      expect(['oxc-parser', 'oxc-transform'].filter((each) => code.includes(each))).toEqual([]);
    },
    start: (node, setup) => JSON.parse(run(node, setup, [name], folder)),
  };
}

function next(...args: string[]): Host {
  return {
    build: () => void spawn(NODE, ['node_modules/next/dist/bin/next', 'build', ...args]),
    start: (_node, setup) => read('.next/server/app', `${setup}.body`),
  };
}

export const HOSTS: Record<string, Host> = {
  'The CLI': {
    start(node, setup) {
      const cli = (...args: string[]) =>
        JSON.parse(
          run(node, setup, [CLI, ...args, '--json', '--config', `src/setups/${setup}.ts`]),
        );
      return { tools: cli('list'), content: cli('call', 'quote', '{"size":"small"}')[0].content };
    },
    everyNode: true,
  },
  '`decotool/register`': onNode(['--import', 'decotool/register', 'src/main.ts']),
  '`decotool build`': onNode(['built/main.js'], [CLI, 'build', 'src', '--out', 'built']),
  'vitest with `decotool/vite`': {
    ...vitest('--config', 'plugin.config.ts'),
    build() {
      // The plugins' types have to fit their hosts'.
      const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext'];
      spawn(NODE, [
        'node_modules/typescript5/bin/tsc',
        ...options,
        'plugin.config.ts',
        'plugin-types.ts',
      ]);
    },
  },
  'vitest alone': vitest(),
  'Jest with `decotool/jest`': {
    build: () => void spawn(NODE, ['../node_modules/jest/bin/jest.js'], join(root, 'commonjs')),
    start: (_node, setup) => read('commonjs', `${setup}.json`),
  },
  'tsc 5.9': onNode(['tsc5/main.js'], ['node_modules/typescript5/bin/tsc', '--outDir', 'tsc5']),
  'tsc 7': onNode(['tsc7/main.js'], ['node_modules/typescript/bin/tsc', '--outDir', 'tsc7']),
  tsx: onNode(['--import', 'tsx', 'src/main.ts']),
  'tsx, CommonJS project': onNode(['--import', 'tsx', 'src/main.ts'], undefined, 'commonjs'),
  Bun: onRuntime('bun', 'src/main.ts'),
  'Bun with `decotool/register`': onRuntime('bun', '--preload', 'decotool/register', 'src/main.ts'),
  'Bun, after `decotool build`': onRuntime('bun', 'built/main.js'),
  Deno: onRuntime('deno', 'run', '-Aq', '--sloppy-imports', 'src/main.ts'),
  'Deno, after `decotool build`': onRuntime('deno', 'run', '-Aq', 'built/main.js'),
  'esbuild, ES output': bundled('esbuild', 'main.mjs'),
  'esbuild, CommonJS output': bundled('esbuild', 'main.cjs'),
  'webpack, ES output': bundled('webpack', 'main.mjs'),
  'webpack, CommonJS output': bundled('webpack', 'main.cjs'),
  Rspack: bundled('rspack', 'main.cjs'),
  'Rollup, ES output': bundled('rollup', 'main.mjs'),
  'Rollup, CommonJS output': bundled('rollup', 'main.cjs'),
  'Vite SSR': bundled('vite', 'main.mjs'),
  'Next.js, Turbopack': next(),
  'Next.js, webpack': next('--webpack'),
  'esbuild with no plugin': bundled('esbuild-alone', 'main.mjs'),
  'Vite SSR with no plugin': bundled('vite-alone', 'main.mjs'),
};
