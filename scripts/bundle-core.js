// Node spends most of an import on opening files, so the modules that `import 'decotool'` loads are
// merged into one. Each leaves a file that re-exports it, and the rest of dist/ shares that one copy.
import { readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { build } from 'rolldown';

const DIST = resolve('dist');
const STATIC_IMPORT = /^(?:import|export)\s(?:[^'"]*\sfrom\s)?['"](\.[^'"]+\.js)['"]/gm;

export async function bundleCore() {
  const core = new Set([resolve(DIST, 'index.js')]);
  for (const file of core) {
    for (const [, specifier] of readFileSync(file, 'utf8').matchAll(STATIC_IMPORT)) {
      core.add(resolve(dirname(file), specifier));
    }
  }
  await build({
    input: Object.fromEntries(
      [...core].map((file) => [relative(DIST, file).slice(0, -'.js'.length), file]),
    ),
    external: (id, importer) => !core.has(id.startsWith('.') ? resolve(dirname(importer), id) : id),
    platform: 'node',
    treeshake: false,
    preserveEntrySignatures: 'strict',
    output: {
      dir: DIST,
      chunkFileNames: '[name].js',
      minifyInternalExports: false,
      comments: false,
      codeSplitting: { groups: [{ name: 'bundle' }] },
    },
  });
}
