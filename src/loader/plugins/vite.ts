import { readFileSync } from 'node:fs';
import { decodeText } from '../../core/decode-text.js';
import { prependLine } from '../compile/prepend-line.js';
import { OWN_FOLDER } from '../file-kinds.js';
import { withSlashes } from '../paths.js';
import { forgetResolutions, isOwnImport, resolveImport } from '../resolve.js';
import { LEND_IMPORT } from '../vite-import.js';
import { ownReflectMetadata, sourceFileOf, transform } from './transform.js';

/** A Vite plugin. Its hooks are left out of the type, so that it suits every version of Vite. */
export interface VitePlugin {
  name: string;
}

interface TransformContext {
  addWatchFile(file: string): void;
}

/**
 * Compiles a project's files as decotool's loader does, so that signatures and doc comments work
 * under Vite and vitest: `plugins: [decotool()]`.
 */
export function decotool(): VitePlugin[] {
  let shippedRoot: string | undefined;

  const compiler = {
    name: 'decotool',
    enforce: 'pre',
    // Node must load decotool itself, even where the package is linked rather than installed.
    config: () => ({ test: { server: { deps: { external: [folderPattern(OWN_FOLDER)] } } } }),
    configResolved({ command, root }: { command: string; root: string }): void {
      shippedRoot = command === 'build' ? root : undefined;
    },
    watchChange: forgetResolutions,

    transform(this: TransformContext, given: string, id: string, options?: { ssr?: boolean }) {
      const file = sourceFileOf(id);
      if (!file) return undefined;
      const isOnNode = Boolean(options?.ssr || process.env.VITEST);
      // Vite reads every file as UTF-8.
      const text = decodeText(given.includes('\0') ? readFileSync(file) : Buffer.from(given), file);
      const reflectFrom = shippedRoot ? 'decotool' : withSlashes(ownReflectMetadata());
      const watch = (path: string) => this.addWatchFile(path);
      const compiled = transform(
        file,
        text,
        { root: shippedRoot, reflectFrom: isOnNode ? reflectFrom : undefined },
        { file: watch, folder: watch },
      );
      if (!compiled) return undefined;
      const lends = isOnNode && !shippedRoot && compiled.isModule && text.includes('decotool');
      const { code, map } = lends ? prependLine(compiled, LEND_IMPORT) : compiled;
      return { code, map };
    },
  };

  // It comes after Vite's own resolver, and finds what that can't, such as tsconfig's `paths`.
  const resolver = {
    name: 'decotool:resolve',
    enforce: 'post',
    resolveId(specifier: string, id: string | undefined): string | undefined {
      const importer = id && sourceFileOf(id);
      const file = importer && resolveImport(importer, specifier);
      return file && isOwnImport(importer, specifier, file) ? withSlashes(file) : undefined;
    },
  };

  return [compiler, resolver];
}

export default decotool;

function folderPattern(folder: string): RegExp {
  return new RegExp(withSlashes(folder).replace(/[$()*+.?[\]^{|}]/g, '\\$&'));
}
