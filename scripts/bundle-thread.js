// A script's thread can't load a file of ours, since a user's bundle has none. So its code is
// bundled into one string, which replaces the placeholder in dist/code/thread-source.js.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'rolldown';

export async function bundleThread() {
  const { output } = await build({
    input: 'dist/code/thread/main.js',
    platform: 'node',
    write: false,
    output: { format: 'cjs', minify: true, comments: false },
  });
  const [{ code, moduleIds }] = output;
  const packages = new Set(
    moduleIds.flatMap((id) => /.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(id) ?? []),
  );
  const licences = [...packages].map((folder) => {
    const { name } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    return `# ${name}\n\n${readFileSync(`${folder}/LICENSE`, 'utf8')}`;
  });
  rmSync('dist/code/thread', { recursive: true });
  writeFileSync('dist/code/thread-source.js', `export const SOURCE = ${JSON.stringify(code)};\n`);
  writeFileSync('dist/code/thread-source.licences.md', licences.join('\n'));
}
