// Node spends most of an import on opening files, so the modules that `import 'decotool'` loads are
// merged into one. Each leaves a file that re-exports it, and the rest of dist/ shares that one copy.
import { readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { parseSync } from 'oxc-parser';
import { build } from 'rolldown';

const DIST = resolve('dist');

/** Rolldown doesn't look for tsc's source maps by itself. */
const withMaps = {
  name: 'with-maps',
  load: (file) => ({ code: readFileSync(file, 'utf8'), map: readFileSync(`${file}.map`, 'utf8') }),
};

export async function bundleCore() {
  const core = new Set([resolve(DIST, 'index.js')]);
  for (const file of core) {
    for (const specifier of staticImports(file)) {
      if (specifier.startsWith('.') && specifier.endsWith('.js'))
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
    plugins: [withMaps],
    output: {
      dir: DIST,
      chunkFileNames: '[name].js',
      minifyInternalExports: false,
      // Annotations, such as `webpackIgnore`, are for the user's bundler.
      comments: { annotation: true, jsdoc: false, legal: false },
      codeSplitting: { groups: [{ name: 'bundle' }] },
      sourcemap: true,
      // The map holds its sources. Placed under dist/, their stack frames are still known as ours.
      sourcemapPathTransform: (path) => path.replace(/^\.\.[\\/]/, ''),
    },
  });
}

function staticImports(file) {
  const { staticImports, staticExports } = parseSync(file, readFileSync(file, 'utf8')).module;
  return [...staticImports, ...staticExports.flatMap(({ entries }) => entries)].flatMap(
    ({ moduleRequest }) => moduleRequest?.value ?? [],
  );
}
