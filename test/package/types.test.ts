import { cpSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { newProject, npm } from './packed.js';
import { run } from './run.js';

describe.each(['5.9', '7'])('under TypeScript %s', (version) => {
  test('calls are typed, by a definition and by the file that `decotool types` writes', () => {
    const project = newProject([`typescript@${version}`, '@types/node@20', 'zod@4']);
    const npx = (...args: string[]) => run(project, 'npx', '--no', '--', ...args);
    const move = (from: string, to: string) => renameSync(join(project, from), join(project, to));
    npm(project, 'pkg', 'set', 'type=module');
    cpSync(new URL('fixtures/types', import.meta.url), project, { recursive: true });

    move('typed-names.ts', 'later');
    expect(npx('tsc')).toEqual({ status: 0, output: '' });

    move('later', 'typed-names.ts');
    move('untyped-names.ts', 'earlier');
    expect(npx('decotool', 'types').status).toBe(0);
    expect(npx('tsc')).toEqual({ status: 0, output: '' });
  });
});
