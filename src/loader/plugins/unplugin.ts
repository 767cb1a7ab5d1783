import { fileURLToPath } from 'node:url';
import { withInlineMap } from '../compile/inline-map.js';
import type { Compiled } from '../compile/compile.js';
import { readText } from '../read-text.js';
import { forgetResolutions } from '../resolve.js';
import { resolvingOptions, sourceFileOf, transform, type Watcher } from './transform.js';

const NAME = 'decotool';
const SCRIPTS = /\.[cm]?[jt]sx?$/;

interface EsbuildBuild {
  initialOptions: { absWorkingDir?: string };
  onStart(callback: () => void): void;
  onLoad(filter: object, callback: (module: { path: string }) => object | undefined): void;
}

interface WebpackCompiler {
  options: { module: { rules: object[] } };
}

/** The plugin for esbuild: `plugins: [decotool.esbuild()]`. */
export function esbuild(): { name: string; setup(build: unknown): void } {
  return {
    name: NAME,
    setup(build: EsbuildBuild) {
      build.onStart(forgetResolutions);
      build.onLoad({ filter: SCRIPTS, namespace: 'file' }, ({ path }) => {
        const [watchFiles, watchDirs]: [string[], string[]] = [[], []];
        const compiled = load(path, build.initialOptions.absWorkingDir, {
          file: (file) => watchFiles.push(file),
          folder: (folder) => watchDirs.push(folder),
        });
        // esbuild reads `.js` as JSX only if it is told to, and the compiler has read it as plain.
        const loader = path.endsWith('x') ? 'jsx' : 'js';
        return compiled && { contents: withInlineMap(compiled), loader, watchFiles, watchDirs };
      });
    },
  };
}

/** The plugin for Rollup and Rolldown: `plugins: [decotool.rollup()]`. */
export function rollup(): { name: string } {
  const plugin = {
    name: NAME,
    buildStart: forgetResolutions,
    // It loads a file itself, since a TypeScript plugin's `load` would take the types away.
    load: {
      order: 'pre',
      handler(this: { addWatchFile(path: string): void }, id: string) {
        const watch = (path: string) => this.addWatchFile(path);
        const compiled = load(id, undefined, { file: watch, folder: watch });
        if (!compiled) return undefined;
        watch(id);
        return { code: compiled.code, map: compiled.map };
      },
    },
  };
  return plugin;
}

/** The plugin for webpack: `plugins: [decotool.webpack()]`. */
export function webpack(): { apply(compiler: unknown): void } {
  return {
    apply({ options }: WebpackCompiler) {
      options.module.rules.push({
        test: SCRIPTS,
        exclude: /[\\/]node_modules[\\/]/,
        enforce: 'pre',
        loader: fileURLToPath(new URL('webpack-loader.js', import.meta.url)),
      });
    },
  };
}

/** The plugin for Rspack: `plugins: [decotool.rspack()]`. */
export const rspack: typeof webpack = webpack;

/** Plugins that compile a project's files as decotool's loader does, and bundle the folders that it discovers. */
export default { esbuild, rollup, webpack, rspack };

function load(id: string, root: string | undefined, watcher: Watcher): Compiled | undefined {
  const file = sourceFileOf(id);
  if (!file) return undefined;
  const options = { ...resolvingOptions(file), root: root ?? process.cwd() };
  return transform(file, readText(file), options, watcher);
}
