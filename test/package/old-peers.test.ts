// An app that already has older versions of decotool's peers.
import { cpSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { CHECKOUT, install, npm, packTarball } from './packed.js';
import { run } from './run.js';

/** The oldest that decotool supports. */
const FLOORS = ['class-validator@0.14.2', 'tsyringe@4.8.0', 'reflect-metadata@0.1.13'];
const TOO_OLD = [
  ['ai-sdk', 'ai', '5'],
  ['langchain', '@langchain/core', '0.3'],
  ['openai-agents', '@openai/agents', '0.19'],
  ['temporal', '@temporalio/client', '1.13'],
  ['sqlite', 'libsql', '0.4'],
  ['otel', '@opentelemetry/api', '1.8'],
  ['nestjs', '@nestjs/common', '10'],
];

let app: string;

beforeAll(() => {
  const old = TOO_OLD.map(([, name, version]) => `${name}@${version}`);
  app = install(['--save-exact', ...FLOORS, ...old]);
  npm(app, 'install', '--prefer-offline', '--no-audit', '--no-fund', packTarball());
});

test.each(TOO_OLD)('decotool/%s says that %s %s is too old', (subpath, name, version) => {
  const script = `await import('decotool/${subpath}').catch((error) => console.log(String(error)));`;
  expect(run(app, process.execPath, '--input-type=module', '-e', script).output).toMatch(
    new RegExp(`^ConfigError: decotool/${subpath} needs ${name} .* but ${version}\\..*npm install`),
  );
});

test('the tests of injection and of rules pass on the oldest class-validator and tsyringe', () => {
  for (const name of ['tsconfig.json', 'test/wiring', 'test/schema', 'test/manager/kit.ts'])
    cpSync(join(CHECKOUT, name), join(app, name), { recursive: true });
  npm(app, 'pkg', 'set', 'type=module');
  // npm wouldn't install vitest beside that @opentelemetry/api.
  symlinkSync(join(CHECKOUT, 'node_modules/vitest'), join(app, 'node_modules/vitest'), 'junction');
  const files = ['wiring/injection', 'wiring/call-scope', 'schema/classes'];
  // Two tests use later additions: tsyringe's `isOptional`, and a rule's `validateIf` option.
  const args = ['run', ...files, '-t', "^(?!.*(tsyringe's other decorators|own validateIf))"];
  const { status, output } = run(app, process.execPath, 'node_modules/vitest/vitest.mjs', ...args);
  expect(status, output).toBe(0);
});

test('a tsyringe whose private members have changed is refused at start-up', () => {
  writeFileSync(
    join(app, 'changed.mjs'),
    `import { ToolManager } from 'decotool';
    import { container } from 'tsyringe';
    delete Object.getPrototypeOf(container).construct;
    await ToolManager.create().catch((error) => console.log(error.message));`,
  );
  expect(run(app, process.execPath, 'changed.mjs').output).toMatch(
    /private `construct`.*npm install/,
  );
});
