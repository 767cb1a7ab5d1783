import { readFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const inPage = (name: string) => fileURLToPath(new URL(`page/${name}`, import.meta.url));

const { outputFiles } = await build({
  entryPoints: [inPage('main.tsx')],
  bundle: true,
  format: 'esm',
  minify: true,
  write: false,
});
const files = new Map([
  ['/', { type: 'text/html', text: readFileSync(inPage('index.html'), 'utf8') }],
  ['/style.css', { type: 'text/css', text: readFileSync(inPage('style.css'), 'utf8') }],
  ['/main.js', { type: 'text/javascript', text: outputFiles[0]!.text }],
]);

/** Serves the page, which is bundled at start-up. In your app, your own build does this. */
export const servePage: RequestListener = (request, response) => {
  const file = files.get(request.url!.split('?')[0]!);
  if (file) response.setHeader('content-type', `${file.type}; charset=utf-8`).end(file.text);
  else response.writeHead(404).end();
};
