import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { PAGES } from './doc-examples.js';

const ROOT = resolve(import.meta.dirname, '..');
const proseOf = (file: string) => readFileSync(file, 'utf8').replace(/^```[\s\S]*?^```$/gm, '');

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (file: string) =>
  [...proseOf(file).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each([...PAGES, 'CONTRIBUTING.md'])('the links of %s lead somewhere', (page) => {
  const here = resolve(ROOT, page);
  const links = [...proseOf(here).matchAll(/\]\((?!https?:)([^)]+)/g)].map((match) => match[1]!);
  const broken = links.filter((link) => {
    const [path, anchor] = link.split('#');
    const file = path ? resolve(dirname(here), path) : here;
    return !existsSync(file) || (anchor !== undefined && !anchorsOf(file).includes(anchor));
  });
  expect(broken).toEqual([]);
});
