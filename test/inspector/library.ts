import { readFileSync } from 'node:fs';

const read = (name: string) =>
  readFileSync(new URL(`fixtures/library/${name}`, import.meta.url), 'utf8');

/** The files of a small project, by path. */
export const LIBRARY = {
  'toolsets/loans.ts': read('toolsets/loans.ts'),
  'lib/terms.ts': read('lib/terms.ts'),
};
