import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = resolve(import.meta.dirname, '..');
const read = (...path: string[]) => readFileSync(join(...path), 'utf8');

const manual = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => read(ROOT, 'docs', name))
  .join('\n');

/** The values and types that a built module exports. */
function exportsOf(module: string): string[] {
  const text = read(module.replace(/\.js$/, '.d.ts'));
  const found = (pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match[1]!);
  return [
    ...found(/^export (?:declare )?(?:function|class|const|interface|type) (\w+)/gm),
    ...found(/^export (?:type )?\{([^}]*)\}/gm).flatMap(
      (list) => list.match(/\w+(?=\s*(?:,|$))/g) ?? [],
    ),
    ...found(/^export \* from '(.*)'/gm).flatMap((path) => exportsOf(join(dirname(module), path))),
  ];
}

test('the package exports only what the manual describes', () => {
  const modules = Object.values<string | { default: string }>(
    JSON.parse(read(ROOT, 'package.json')).exports,
  ).map((target) => (typeof target === 'string' ? target : target.default));
  const names = modules
    .filter((path) => path.endsWith('.js'))
    .flatMap((path) => exportsOf(join(ROOT, path)));
  expect(names).toEqual(expect.arrayContaining(['ToolManager', 'Agent', 'OpenAIModel']));
  expect(names.filter((name) => !new RegExp(`\\b${name}\\b`).test(manual))).toEqual([]);
});
