import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeExamples } from '../../doc-examples.js';

const ROOT = join(import.meta.dirname, '../../..');
const COMPILER_OPTIONS = {
  target: 'es2023',
  module: 'nodenext',
  types: ['node'],
  strict: true,
  experimentalDecorators: true,
  emitDecoratorMetadata: true,
  skipLibCheck: true,
};

/**
 * Compiles a manual page's examples with tsc, where they find this folder's packages. A type
 * error throws.
 */
export function compileExamples(page: string) {
  const folder = mkdtempSync(join(import.meta.dirname, '../.examples-'));
  const remove = () => rmSync(folder, { recursive: true, force: true });
  writeExamples(`docs/integrations/${page}.md`, folder);
  const config = { compilerOptions: COMPILER_OPTIONS };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const { status, stdout } = spawnSync(process.execPath, [tsc, '-p', folder], { encoding: 'utf8' });
  if (status !== 0) {
    remove();
    throw new Error(`The examples of ${page}.md don't compile:\n${stdout}`);
  }
  return { load: (name: string) => import(join(folder, `${name}.js`)), remove };
}
