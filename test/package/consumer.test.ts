import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { newProject, npm } from './packed.js';
import { run } from './run.js';

describe.each(['5.9', '7'])('under TypeScript %s', (version) => {
  let project: string;
  const tsc = (...args: string[]) => run(project, 'npx', '--no', '--', 'tsc', ...args);

  beforeAll(() => {
    project = newProject([`typescript@${version}`, '@types/node@20']);
    npm(project, 'pkg', 'set', 'type=module');
    cpSync(new URL('fixtures/consumer', import.meta.url), project, { recursive: true });
  });

  test("a strict consumer compiles with no casts, the package's own types included, and runs", () => {
    expect(tsc()).toEqual({ status: 0, output: '' });
    expect(run(join(project, 'out'), process.execPath, 'main.js')).toEqual({
      status: 0,
      output: '{"role":"tool","tool_call_id":"a","content":"500"}\n',
    });
  });

  test('what init writes compiles', () => {
    expect(run(project, 'npx', '--no', '--', 'decotool', 'init', 'fresh').status).toBe(0);
    expect(tsc('-p', 'fresh')).toEqual({ status: 0, output: '' });
  });
});
