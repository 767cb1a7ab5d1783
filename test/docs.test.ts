import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readExamples } from './doc-examples.js';

const ROOT = resolve(import.meta.dirname, '..');
const pages = fs
  .readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`)
  .concat('README.md');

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

function run(cwd: string, program: string, ...args: string[]) {
  const env = {
    ...process.env,
    OPENAI_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    OPENAI_API_KEY: 'not-a-key',
    OPENAI_MODEL: 'scripted',
    NO_COLOR: '1',
  };
  return new Promise<string>((done, fail) => {
    execFile(program, args, { cwd, env }, (error, stdout, stderr) =>
      error ? fail(new Error(`${args.join(' ')} failed:\n${stdout}${stderr}`)) : done(stdout),
    ).stdin?.end();
  });
}

function write(path: string, text: string) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
}

describe.each(pages)('%s', (page) => {
  const examples = readExamples(page);

  test('its links lead somewhere', () => {
    const text = fs.readFileSync(join(ROOT, page), 'utf8').replace(/^```[\s\S]*?^```$/gm, '');
    const targets = [...text.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map((match) => match[1]!);
    expect(
      targets.filter((target) => !fs.existsSync(resolve(ROOT, dirname(page), target))),
    ).toEqual([]);
  });

  if (!examples.some(({ title, run, language }) => title || run || language === 'ts')) return;

  test('its examples type-check, run, and print what it says', { timeout: 180_000 }, async () => {
    expect(examples.filter(({ language, title }) => language === 'ts' && !title)).toEqual([]);
    const project = join(scratch, page.replaceAll('/', '-'));
    write(join(project, 'package.json'), '{ "type": "module" }');
    fs.symlinkSync('../node_modules', join(project, 'node_modules'));
    for (const { title, code } of examples) if (title) write(join(project, title), code);

    // A file that imports a package of test/interop is checked and run there.
    const files = examples
      .filter(({ title }) => title?.endsWith('.ts'))
      .filter(({ code }) =>
        importsOf(code).every((name) => fs.existsSync(join(scratch, 'node_modules', name))),
      )
      .map(({ title }) => title);
    if (files.length > 0) {
      const { compilerOptions } = JSON.parse(fs.readFileSync(join(ROOT, 'tsconfig.json'), 'utf8'));
      // A Next.js app's imports have no extension.
      const isBundled = examples.some(({ title }) => title === 'next.config.mjs');
      const modules = isBundled && { module: 'preserve', moduleResolution: 'bundler' };
      const config = { compilerOptions: { ...compilerOptions, lib: undefined, ...modules }, files };
      write(join(project, 'tsconfig.check.json'), JSON.stringify(config));
      await run(
        project,
        process.execPath,
        join(ROOT, 'node_modules/typescript/bin/tsc'),
        '-p',
        'tsconfig.check.json',
      );
    }

    for (const { title, code, language, output } of examples.filter((example) => example.run)) {
      const printed =
        language === 'sh'
          ? await run(project, 'bash', '-ec', code)
          : await run(project, process.execPath, '--import', 'decotool/register', title!);
      if (output !== undefined) expect(printed.trimEnd()).toBe(output.trimEnd());
    }
  });
});

function importsOf(code: string) {
  return [...code.matchAll(/from '(?!\.|node:)((?:@[^/']+\/)?[^/']+)/g)].map((match) => match[1]!);
}
