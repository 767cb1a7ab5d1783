import { renameSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ScratchProject } from '../cli/scratch-project.js';
import { DevServer } from './dev-server.js';
import { LIBRARY } from './library.js';

const CONFIG = 'config/decotool.config.ts';
const EMMA = { title: 'Emma' };

const greeter = (body: string, head = '') => `${head}
import { Tool, Toolset } from 'decotool';
@Toolset()
export class Greeter {
  @Tool('Greet the reader.') greet() { return ${body}; }
}`;

async function serve(files: Record<string, string> = LIBRARY) {
  const project = new ScratchProject(files);
  return { project, dev: await DevServer.of(project.start(['dev', '--port', '0'])) };
}

test('saving an imported file by rename reloads it, and keeps the state and the approvals', async () => {
  const { project, dev } = await serve();
  await dev.call('borrow', EMMA);
  await dev.call('write_off');

  for (const days of [21, 28]) {
    await dev.reloadAfter(() => {
      project.write('lib/.terms.tmp', `export const LOAN_DAYS = ${days};`);
      renameSync(project.path('lib/.terms.tmp'), project.path('lib/terms.ts'));
    });
    expect(await dev.read('borrow', EMMA)).toContain(`for ${days} days`);
  }

  const [approval] = (await dev.status()).approvals;
  const body = { id: approval!.id, approve: true, reason: '' };
  const { started } = await dev.ask<{ started: number }>('decide', body);
  const { outcome, attempts } = await dev.finished(started);
  expect(outcome.content).toBe('Wrote off 3.');
  expect(attempts).toHaveLength(1);
});

test('added and deleted toolsets, a new configuration and .env are picked up', async () => {
  const { project, dev } = await serve({ ...LIBRARY, '.env': 'GREETING=Hello' });
  await dev.reloadAfter(() =>
    project.write('toolsets/new/greeter.ts', greeter('process.env.GREETING')),
  );
  expect(await dev.read('greet')).toBe('Hello');

  await dev.reloadAfter(() => project.write('.env', 'GREETING=Welcome'));
  expect(await dev.read('greet')).toBe('Welcome');

  await dev.reloadAfter(() =>
    project.write(CONFIG, "export default { defaults: { roles: ['a'] } };"),
  );
  expect(await dev.read('greet')).toContain('FORBIDDEN');

  await dev.reloadAfter(() => rmSync(project.path('toolsets/loans.ts')));
  expect(await dev.toolNames()).toEqual(['greet']);
});

test('a broken edit shows its place while the last good tools work, until it is fixed', async () => {
  const { project, dev } = await serve();
  project.write('lib/terms.ts', '\nexport const LOAN_DAYS = ;');
  expect((await dev.until(({ loadError }) => loadError)).loadError).toContain('terms.ts:2');
  expect(await dev.read('borrow', EMMA)).toBe('1 of Emma for 14 days; 1 on the card.');

  await dev.reloadAfter(() => project.write('lib/terms.ts', 'export const LOAN_DAYS = 7;'));
  expect((await dev.status()).loadError).toBeUndefined();
  expect(await dev.read('borrow', EMMA)).toBe('1 of Emma for 7 days; 2 on the card.');
});

test('a project that is empty, then lacks a file that it imports, recovers at each step', async () => {
  const { project, dev } = await serve({});
  expect((await dev.status()).loadError).toContain('decotool init');

  project.write('toolsets/greeter.ts', greeter('WORD', "import { WORD } from '../lib/word.js';"));
  await dev.until(({ loadError }) => loadError?.includes('word.js'));
  await dev.reloadAfter(() => project.write('lib/word.ts', "export const WORD = 'Hello';"));
  expect(await dev.read('greet')).toBe('Hello');
});

test("a load that never ends doesn't hold up the next", async () => {
  const { project, dev } = await serve({ 'toolsets/greeter.ts': greeter("'One'") });
  project.write(
    'toolsets/greeter.ts',
    greeter("'Two'", "console.log('stuck'); await new Promise(() => {});"),
  );
  await dev.until(() => dev.stderr.includes('stuck'));
  await dev.reloadAfter(() => project.write('toolsets/greeter.ts', greeter("'Three'")));
  expect(await dev.read('greet')).toBe('Three');
});

test("the configuration's database outlasts reloads, good and bad", async () => {
  const config = `import { SqliteStore } from 'decotool/sqlite';
    export default { store: new SqliteStore('state.db') };`;
  const { project, dev } = await serve({ ...LIBRARY, [CONFIG]: config });
  await dev.call('borrow', EMMA);
  project.write('lib/terms.ts', 'export const');
  await dev.until(({ loadError }) => loadError);
  await dev.call('borrow', EMMA);
  await dev.reloadAfter(() => project.write('lib/terms.ts', LIBRARY['lib/terms.ts']));
  expect(await dev.read('borrow', EMMA)).toContain('3 on the card');
  expect((await project.run('call', 'borrow', JSON.stringify(EMMA))).stdout).toContain(
    '4 on the card',
  );
});

test('calls that are queued on one state finish on the old store when a file is saved', async () => {
  const config = `import { SqliteStore } from 'decotool/sqlite';
    export default { store: new SqliteStore('state.db') };`;
  const gate = `import { existsSync } from 'node:fs';
    import { State, Tool, Toolset } from 'decotool';
    class Queue { passed = 0 }
    @Toolset()
    export class Gate {
      @Tool('Wait for the gate.') async pass(@State() queue: Queue) {
        while (!existsSync('open')) await new Promise((resolve) => setTimeout(resolve, 10));
        return ++queue.passed;
      }
    }`;
  const { project, dev } = await serve({ 'toolsets/gate.ts': gate, [CONFIG]: config });
  const ids = [await dev.start('pass'), await dev.start('pass'), await dev.start('pass')];
  await dev.reloadAfter(() => project.write('toolsets/gate.ts', `${gate}\n`));
  project.write('open', '');
  const calls = await Promise.all(ids.map((id) => dev.finished(id)));
  expect(calls.map(({ outcome }) => outcome.content)).toEqual(['1', '2', '3']);
});

test("a source's new tools appear without a reload, and the project's own `around` still runs", async () => {
  const config = `import { defineTool, defineToolSource } from 'decotool';
    let update;
    const tool = (name) => defineTool({ name, description: 'Grow.', run: () => update([tool('grown')]) });
    export default {
      tools: [defineToolSource({ name: 'garden', tools: [tool('seed')], watch(given) { update = given; } })],
      defaults: { around: (_attempt, next) => next().then(() => 'Wrapped.') },
    };`;
  const { dev } = await serve({ [CONFIG]: config });
  const before = await dev.status();
  expect(await dev.call('seed')).toMatchObject({
    outcome: { content: 'Wrapped.' },
    attempts: [expect.any(Number)],
  });
  await dev.until(({ toolsRevision }) => toolsRevision > before.toolsRevision);
  expect(await dev.toolNames()).toEqual(['grown']);
});
