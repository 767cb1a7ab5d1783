// Each src/*/page/main.tsx becomes one script with Preact inside, so users install nothing for it.
// Beside the script go the page's own files, and ui.css, which holds the styles of src/ui.
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { build } from 'rolldown';

export async function bundlePages() {
  const licence = readFileSync('node_modules/preact/LICENSE', 'utf8');
  const styles = readdirSync('src/ui')
    .filter((name) => name.endsWith('.css'))
    .sort()
    .map((name) => readFileSync(`src/ui/${name}`, 'utf8'));
  for (const name of readdirSync('src')) {
    const [from, to] = [`src/${name}/page`, `dist/${name}/page`];
    if (!existsSync(`${from}/main.tsx`)) continue;
    await build({
      input: `${from}/main.tsx`,
      platform: 'browser',
      tsconfig: 'src/ui/tsconfig.json',
      output: {
        file: `${to}/main.js`,
        minify: true,
        postBanner: `/*! This file includes Preact.\n\n${licence}*/`,
      },
    });
    writeFileSync(`${to}/ui.css`, styles.join(''));
    cpSync(from, to, { recursive: true, filter: (path) => !/(\.tsx?|tsconfig\.json)$/.test(path) });
  }
}
