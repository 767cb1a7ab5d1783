// Each src/*/page/main.tsx becomes one script with Preact inside, so users install nothing for it.
// Beside the script go the page's own files, and ui.css, which holds the styles of src/ui.
//
// A server that users may bundle can't read those files. It declares assets.d.ts, and gets a module.
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { build } from 'rolldown';

export async function bundlePages() {
  const licence = readFileSync('node_modules/preact/LICENSE', 'utf8');
  for (const name of readdirSync('src')) {
    const [from, to] = [`src/${name}/page`, `dist/${name}/page`];
    if (!existsSync(`${from}/main.tsx`)) continue;
    const isModule = existsSync(`src/${name}/assets.d.ts`);
    const { output } = await build({
      input: `${from}/main.tsx`,
      platform: 'browser',
      tsconfig: 'src/ui/tsconfig.json',
      write: !isModule,
      output: {
        file: `${to}/main.js`,
        minify: true,
        postBanner: `/*! This file includes Preact.\n\n${licence}*/`,
      },
    });
    if (isModule) {
      writeFileSync(
        `dist/${name}/assets.js`,
        `export const script = ${JSON.stringify(output[0].code)};\n` +
          `export const styles = ${JSON.stringify(stylesIn('src/ui') + stylesIn(from))};\n`,
      );
      continue;
    }
    writeFileSync(`${to}/ui.css`, stylesIn('src/ui'));
    cpSync(from, to, { recursive: true, filter: (path) => !/(\.tsx?|tsconfig\.json)$/.test(path) });
  }
}

function stylesIn(folder) {
  return readdirSync(folder)
    .filter((name) => name.endsWith('.css'))
    .sort()
    .map((name) => readFileSync(`${folder}/${name}`, 'utf8'))
    .join('');
}
