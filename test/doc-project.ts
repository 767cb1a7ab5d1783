// Folders in which the docs' examples are checked and run, as a reader would run them.
import { execFile, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import type { Example } from './doc-examples.js';

const ROOT = resolve(import.meta.dirname, '..');
const LOADER = ['--import', 'decotool/register'];

// It stands where a model would, and always gives the same scripted text.
const server = createServer((request, response) => {
  request.resume();
  const message = { role: 'assistant', content: 'A scripted reply.' };
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason: 'stop' }] }));
});
const scratch = fs.mkdtempSync(join(tmpdir(), 'decotool-docs-'));

beforeAll(async () => {
  await new Promise<void>((done) => server.listen(0, '127.0.0.1', done));
  const modules = join(scratch, 'node_modules');
  fs.mkdirSync(join(modules, '.bin'), { recursive: true });
  for (const name of fs.readdirSync(join(ROOT, 'node_modules'))) {
    if (!name.startsWith('.'))
      fs.symlinkSync(join(ROOT, 'node_modules', name), join(modules, name));
  }
  for (const name of ['package.json', 'dist']) {
    fs.cpSync(join(ROOT, name), join(modules, 'decotool', name), { recursive: true });
  }
  fs.symlinkSync('../decotool/dist/cli/bin.js', join(modules, '.bin/decotool'));
});

afterAll(() => {
  server.close();
  fs.rmSync(scratch, { recursive: true, force: true });
});

const environment = () => ({
  ...process.env,
  OPENAI_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
  OPENAI_API_KEY: 'not-a-key',
  OPENAI_MODEL: 'scripted',
  NO_COLOR: '1',
});

function importsOf(code: string) {
  return [...code.matchAll(/from '(?!\.|node:)((?:@[^/']+\/)?[^/']+)/g)].map((match) => match[1]!);
}

export class DocProject {
  readonly folder = fs.mkdtempSync(join(scratch, 'page-'));

  constructor() {
    this.write('package.json', '{ "type": "module" }');
    fs.symlinkSync('../node_modules', join(this.folder, 'node_modules'));
  }

  write(name: string, text: string) {
    const path = join(this.folder, name);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, text);
  }

  async checkTypes(examples: Example[]) {
    expect(examples.filter(({ language, title }) => language === 'ts' && !title)).toEqual([]);
    // A file that imports a package of test/interop is checked and run there.
    const files = examples
      .filter(({ title }) => title?.endsWith('.ts'))
      .filter(({ code }) =>
        importsOf(code).every((name) => fs.existsSync(join(scratch, 'node_modules', name))),
      )
      .map(({ title }) => title);
    if (files.length === 0) return;
    const { compilerOptions } = JSON.parse(fs.readFileSync(join(ROOT, 'tsconfig.json'), 'utf8'));
    // A Next.js app's imports have no extension.
    const isBundled = examples.some(({ title }) => title === 'next.config.mjs');
    const modules = isBundled && { module: 'preserve', moduleResolution: 'bundler' };
    const config = { compilerOptions: { ...compilerOptions, lib: undefined, ...modules }, files };
    this.write('tsconfig.check.json', JSON.stringify(config));
    const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
    await this.#execute(process.execPath, tsc, '-p', 'tsconfig.check.json');
  }

  /** Runs an example, and compares what it prints with its `output` block. */
  async run({ title, code, language, output }: Example) {
    const printed =
      language === 'sh'
        ? await this.#execute('bash', '-ec', code)
        : await this.#execute(process.execPath, ...LOADER, title!);
    if (output !== undefined) expect(printed.trimEnd()).toBe(output.trimEnd());
  }

  /** Starts an example that doesn't end by itself. */
  start(title: string, env: NodeJS.ProcessEnv) {
    const child = spawn(process.execPath, [...LOADER, title], {
      cwd: this.folder,
      env: { ...environment(), ...env },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    return child;
  }

  #execute(program: string, ...args: string[]) {
    return new Promise<string>((done, fail) => {
      execFile(program, args, { cwd: this.folder, env: environment() }, (error, stdout, stderr) =>
        error ? fail(new Error(`${args.join(' ')} failed:\n${stdout}${stderr}`)) : done(stdout),
      ).stdin?.end();
    });
  }
}
