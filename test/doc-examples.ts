import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

export interface Example {
  title?: string;
  language: string;
  code: string;
  run: boolean;
  output?: string;
}

const ROOT = resolve(import.meta.dirname, '..');

export const PAGES = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`)
  .concat('README.md');

/** The fenced blocks of a page, given from the repository's root. An `output` block joins the one before it. */
export function readExamples(page: string): Example[] {
  const examples: Example[] = [];
  const text = readFileSync(resolve(ROOT, page), 'utf8');
  for (const [, , info, code] of text.matchAll(/^(`{3,})(.*)\n([\s\S]*?)^\1$/gm)) {
    const [language = '', ...flags] = info!.trim().split(/\s+/);
    if (flags.includes('output')) {
      examples.at(-1)!.output = code!;
      continue;
    }
    const title = flags.find((flag) => flag.startsWith('title='))?.slice('title='.length);
    examples.push({ title, language, code: code!, run: flags.includes('run') });
  }
  return examples;
}

/** Writes a page's titled examples into a folder, as the files that they name. */
export function writeExamples(page: string, folder: string, edit = (code: string) => code): void {
  for (const { title, code } of readExamples(page)) {
    if (!title) continue;
    mkdirSync(dirname(join(folder, title)), { recursive: true });
    writeFileSync(join(folder, title), edit(code));
  }
}
