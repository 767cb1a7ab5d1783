import { readFileSync } from 'node:fs';
import { basename, dirname, relative } from 'node:path';
import { ConfigError } from '../../core/errors.js';
import { compile } from '../compile/compile.js';
import { prependLine } from '../compile/prepend-line.js';
import {
  BUILT_MARK,
  isDeclaration,
  isPathSpecifier,
  isProjectFile,
  isScript,
  isTypeScript,
} from '../file-kinds.js';
import { Inputs } from '../inputs.js';
import { pathBetween, withSlashes } from '../paths.js';
import { lineAt } from '../read-text.js';
import { isOwnImport, resolveImport } from '../resolve.js';
import { escapePath, type Layout } from './layout.js';
import { meansTheSameIn, packageFile, packageName, versionSeenFrom } from './packages.js';

export interface BuiltFile {
  /** What to write, by path. */
  writes: [string, string | Buffer][];
  /** What the output needs in order to load, and doesn't find by name. */
  warnings: string[];
}

/** Builds one source file. The files that it imports join the layout. */
export function buildFile(file: string, layout: Layout, root: string): BuiltFile {
  const target = layout.place(file);
  if (!isScript(file)) return { writes: [[target, readFileSync(file)]], warnings: [] };

  const inputs = new Inputs();
  const text = inputs.read(file);
  /** By the specifier that is written. */
  const warnings = new Map<string, string>();
  const rewrite = (specifier: string, at: number, isRequire = false): string => {
    const found = resolveImport(file, specifier);
    if (!found) {
      if (!isPathSpecifier(specifier) || resolveImport(file, specifier, 'types')) return specifier;
      throw new ConfigError(
        `${file}:${lineAt(text, at)}: can't find '${specifier}'. Check the path.`,
      );
    }
    const pathTo = (to: string): string =>
      isRequire ? pathBetween(target, to) : escapePath(pathBetween(target, to));
    if (isOwnImport(file, specifier, found)) return pathTo(layout.place(found));
    if (isPathSpecifier(specifier)) return pathTo(found);

    const runs = packageFile(file, specifier, isRequire) ?? found;
    // Node runs no TypeScript from node_modules, where pnpm puts a copy of an injected package.
    if (isTypeScript(runs) && !isDeclaration(runs)) return pathTo(layout.place(runs));
    const name = packageName(specifier);
    if (!meansTheSameIn(layout.source, file, specifier)) {
      warnings.set(
        pathTo(runs),
        `${relative(root, file)} imports ${name}, which the package being built doesn't have in the same version. ` +
          `The output takes it from ${relative(root, runs)}, and loads only where that path exists. ` +
          'To deploy the output without the workspace, add that version to this package.',
      );
      return pathTo(runs);
    }
    const written = withExtension(file, specifier, found);
    const isInstalled = !specifier.startsWith('#') && !isProjectFile(found);
    if (isInstalled && versionSeenFrom(dirname(target), name) === undefined) {
      warnings.set(
        written,
        `The output imports ${name}, which can't be found from its folder. Install it where the output will run.`,
      );
    }
    return written;
  };

  const compiled = compile(file, text, { inputs, root, rewrite, reflectFrom: 'decotool' });
  const mark = BUILT_MARK + JSON.stringify(withSlashes(relative(root, file)));
  const { code, map } = prependLine(compiled, mark);
  const sources = [escapePath(pathBetween(target, file))];
  return {
    writes: [
      [target, `${code}//# sourceMappingURL=${escapePath(basename(target))}.map\n`],
      [`${target}.map`, JSON.stringify({ ...map, sources })],
    ],
    // An import of types alone is gone by now.
    warnings: [...warnings]
      .filter(([written]) => code.includes(JSON.stringify(written)))
      .map(([, warning]) => warning),
  };
}

/** Node wants `lodash/get.js` where the loader takes `lodash/get`. */
function withExtension(importer: string, specifier: string, found: string): string {
  if (!/^(@[^/]+\/)?[^@/]+\/./.test(specifier)) return specifier;
  const spellings = [`${specifier}.js`, `${specifier}/index.js`];
  return spellings.find((each) => resolveImport(importer, each) === found) ?? specifier;
}
