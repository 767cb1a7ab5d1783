// Writes the files that package.json offers beside each plain ES module.
//
// Node and Jest set the condition `node-addons`, and bundlers don't, so a bundler always takes the
// plain module. Node's `require` takes it too, by `module-sync`, so a process has one copy of decotool.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, relative } from 'node:path';
import { parseSync } from 'oxc-parser';
import { build } from 'rolldown';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const entries = Object.entries(manifest.exports).flatMap(([path, targets]) =>
  targets['node-addons']
    ? { ...targets['node-addons'], subpath: `decotool${path.slice(1)}`, module: targets.default }
    : [],
);

/** Jest can't `require` an ES module, so it gets a CommonJS build. */
export async function buildCommonJs() {
  const sources = [
    ...entries.map((entry) => [entry.require, entry.module]),
    [manifest.imports['#discovery'].require, './dist/loader/require-files.js'],
  ];
  await build({
    input: Object.fromEntries(
      sources.map(([target, source]) => [relative('dist/cjs', target), source]),
    ),
    external: (id) => !id.startsWith('.') && !isAbsolute(id),
    platform: 'node',
    output: {
      dir: 'dist/cjs',
      format: 'cjs',
      entryFileNames: '[name]',
      chunkFileNames: 'shared/[name].cjs',
      dynamicImportInCjs: false,
      comments: false,
    },
  });
}

/**
 * An adapter imports its peers statically, as bundlers need. If one is missing or old, Node fails
 * before any code can say what to install. So Node's `import` gets a module that looks first.
 */
export function writePeerChecks() {
  for (const { subpath, module, import: target } of entries) {
    if (target === module) continue;
    const names = parseSync(module, readFileSync(module, 'utf8'))
      .module.staticExports.flatMap((statement) => statement.entries)
      .map(({ exportName }) => exportName.name);
    if (names.includes(null)) throw new Error(`${module} must export each thing by its name.`);
    const check = relative(dirname(target), 'dist/core/optional-peer.js').replaceAll('\\', '/');
    writeFileSync(
      target,
      `import { importAdapter } from '${check}';\n` +
        `export const { ${names.join(', ')} } = await importAdapter('${subpath}', () => import('./index.js'));\n`,
    );
  }
}
