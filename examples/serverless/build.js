import decotool from 'decotool/unplugin';
import { build } from 'esbuild';

await build({
  entryPoints: ['src/handler.ts'],
  outfile: 'dist/handler.cjs',
  bundle: true,
  minify: true,
  platform: 'node',
  plugins: [decotool.esbuild()],
});
