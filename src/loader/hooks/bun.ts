// Bun ignores Node's module hooks, and has plugins in their place.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { compiledEntry, readyEntry, type Compiler } from './module-source.js';

interface Bun {
  plugin(plugin: { name: string; setup(build: Build): void }): void;
}

interface Build {
  onLoad(options: { filter: RegExp }, load: (module: { path: string }) => object): void;
}

// A plugin can't decline a file, and what it gives is an ES module. So it takes TypeScript alone.
const PROJECT_TYPESCRIPT = /^(?!.*[\\/]node_modules[\\/]).*\.([cm]?ts|tsx)$/;

export function registerWithBun(): void {
  (Reflect.get(globalThis, 'Bun') as Bun).plugin({
    name: 'decotool',
    setup: (build) =>
      build.onLoad({ filter: PROJECT_TYPESCRIPT }, ({ path }) => {
        const { code } =
          readyEntry(path) ??
          compiledEntry(path, createRequire(import.meta.url)('../compile/compile.js') as Compiler);
        return { contents: code ?? readFileSync(path, 'utf8'), loader: 'js' };
      }),
  });
}
