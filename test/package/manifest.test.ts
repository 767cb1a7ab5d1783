import { expect, test } from 'vitest';
import { CHECKOUT, packTarball } from './packed.js';
import { run } from './run.js';

const npx = (...args: string[]) => run(CHECKOUT, 'npx', '--no', '--', ...args);

test('publint finds nothing wrong with the tarball', () => {
  const { status, output } = npx('publint', 'run', packTarball(), '--strict');
  expect(status, output).toBe(0);
});

test('every entry point has types that resolve as ESM and under a bundler', () => {
  const { status, output } = npx(
    'attw',
    packTarball(),
    '--profile',
    'esm-only',
    '--no-definitely-typed',
  );
  expect(status, output).toBe(0);
});
