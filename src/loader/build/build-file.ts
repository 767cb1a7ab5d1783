import { readFileSync } from 'node:fs';
import { basename, relative } from 'node:path';
import { ConfigError } from '../../core/errors.js';
import { compile } from '../compile/compile.js';
import { prependLine } from '../compile/prepend-line.js';
import { BUILT_MARK, isPathSpecifier, isScript } from '../file-kinds.js';
import { Inputs } from '../inputs.js';
import { pathBetween, withSlashes } from '../paths.js';
import { lineAt } from '../read-text.js';
import { isOwnImport, resolveImport } from '../resolve.js';
import { escapePath, type Layout } from './layout.js';

/** What to write for one source file, by path. The files that it imports join the layout. */
export function buildFile(file: string, layout: Layout, root: string): [string, string | Buffer][] {
  const target = layout.place(file);
  if (!isScript(file)) return [[target, readFileSync(file)]];

  const inputs = new Inputs();
  const text = inputs.read(file);
  const rewrite = (specifier: string, at: number, isRequire = false): string => {
    const found = resolveImport(file, specifier);
    if (!found) {
      if (!isPathSpecifier(specifier) || resolveImport(file, specifier, 'types')) return specifier;
      throw new ConfigError(
        `${file}:${lineAt(text, at)}: can't find '${specifier}'. Check the path.`,
      );
    }
    const isOwn = isOwnImport(file, specifier, found);
    if (!isOwn && !isPathSpecifier(specifier)) return withExtension(file, specifier, found);
    const path = pathBetween(target, isOwn ? layout.place(found) : found);
    return isRequire ? path : escapePath(path);
  };

  const compiled = compile(file, text, { inputs, root, rewrite, reflectFrom: 'decotool' });
  const mark = BUILT_MARK + JSON.stringify(withSlashes(relative(root, file)));
  const { code, map } = prependLine(compiled, mark);
  const sources = [escapePath(pathBetween(target, file))];
  return [
    [target, `${code}//# sourceMappingURL=${escapePath(basename(target))}.map\n`],
    [`${target}.map`, JSON.stringify({ ...map, sources })],
  ];
}

/** Node wants `lodash/get.js` where the loader takes `lodash/get`. */
function withExtension(importer: string, specifier: string, found: string): string {
  if (!/^(@[^/]+\/)?[^@/]+\/./.test(specifier)) return specifier;
  const spellings = [`${specifier}.js`, `${specifier}/index.js`];
  return spellings.find((each) => resolveImport(importer, each) === found) ?? specifier;
}
