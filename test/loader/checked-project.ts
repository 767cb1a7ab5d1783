import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKOUT, project, type Files } from './project.js';

/** A project with TypeScript and Zod. CI names other versions of TypeScript in `TEST_TYPESCRIPT`. */
export function checkedProject(files: Files): string {
  const root = project(files);
  const typescript = process.env.TEST_TYPESCRIPT ?? join(CHECKOUT, 'node_modules/typescript');
  symlinkSync(typescript, join(root, 'node_modules/typescript'), 'junction');
  symlinkSync(join(CHECKOUT, 'node_modules/zod'), join(root, 'node_modules/zod'), 'junction');
  return root;
}

/** A package that has nothing but types. */
export function typesPackage(name: string, declarations: string): Files {
  return {
    [`node_modules/${name}/package.json`]: JSON.stringify({ name, types: 'index.d.ts' }),
    [`node_modules/${name}/index.d.ts`]: declarations,
  };
}

/** A function for each type, named by its index, that gives back its argument. */
export function echoes(prefix: string, types: string[]): string {
  return types
    .map((type, at) => `/** Echoes. */ export const ${prefix}${at} = (value: ${type}) => [value];`)
    .join('\n');
}
