import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isAbsolute, resolve } from 'node:path';
import { decodeText } from '../core/decode-text.js';
import { compile } from './compile/compile.js';
import { prependLine } from './compile/prepend-line.js';
import { isDeclaration, isProjectFile, isScript, isTypeScript, OWN_FOLDER } from './file-kinds.js';
import { Inputs } from './inputs.js';
import { withSlashes } from './paths.js';
import { forgetResolutions, isOwnImport, resolveImport } from './resolve.js';
import { LEND_IMPORT } from './vite-import.js';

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
      // Other plugins may teach Vite dialects of JavaScript, so only what can hold a tool is read.
      if (!file || !(isTypeScript(file) || /\/\*\*|decotool/.test(given))) return undefined;
      const isOnNode = Boolean(options?.ssr || process.env.VITEST);
      const inputs = new Inputs();
      // Vite reads every file as UTF-8.
      const text = decodeText(given.includes('\0') ? readFileSync(file) : Buffer.from(given), file);
      try {
        const compiled = compile(file, text, {
          inputs,
          root: shippedRoot,
          reflectFrom: !isOnNode ? undefined : shippedRoot ? 'decotool' : reflectMetadata(),
          isBundled: true,
        });
        const lends = isOnNode && !shippedRoot && compiled.isModule && text.includes('decotool');
        const { code, map } = lends ? prependLine(compiled, LEND_IMPORT) : compiled;
        return { code, map };
      } finally {
        for (const read of Object.keys(inputs.record.files)) {
          if (read !== file && isProjectFile(read)) this.addWatchFile(read);
        }
      }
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

/** The project's file that a module id stands for. A virtual module, or part of a file, has none. */
function sourceFileOf(id: string): string | undefined {
  if (!isAbsolute(id) || !isScript(id) || isDeclaration(id) || id.includes('?')) return undefined;
  const file = resolve(id);
  return isProjectFile(file) && existsSync(file) ? file : undefined;
}

function reflectMetadata(): string {
  return withSlashes(createRequire(import.meta.url).resolve('reflect-metadata'));
}

function folderPattern(folder: string): RegExp {
  return new RegExp(withSlashes(folder).replace(/[$()*+.?[\]^{|}]/g, '\\$&'));
}
