// Finds QuickJS. Only a script's thread loads it.
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { bundledEngine } from '../core/bundled-files.js';
import { checkPeers } from '../core/optional-peer.js';
import { ConfigError } from '../index.js';
import type { Engine } from './messages.js';

let engine: Engine | undefined;

/** A bundler plugin puts the engine on `codeMode`. Anywhere else, it is an installed package. */
export function findEngine(codeMode: object): Engine {
  const runtime = process.versions.bun ? 'Bun' : process.versions.deno && 'Deno';
  if (runtime)
    throw new ConfigError(
      `codeMode: ${runtime} can't end a thread that a script keeps busy, so a runaway script couldn't be stopped. Run this program on Node.`,
    );
  const bundled = bundledEngine(codeMode);
  return (engine ??= bundled
    ? { url: bundled.url, wasm: Buffer.from(bundled.wasm, 'base64') }
    : installedEngine());
}

function installedEngine(): Engine {
  checkPeers('decotool/code');
  // webpack would rewrite a `createRequire` that it sees imported.
  const { createRequire } = process.getBuiltinModule('node:module');
  try {
    // A CommonJS bundle has no `import.meta.url`.
    const { resolve } = createRequire(import.meta.url ?? process.argv[1]);
    return {
      url: pathToFileURL(resolve('quickjs-wasi')).href,
      wasm: readFileSync(resolve('quickjs-wasi/quickjs.wasm')),
    };
  } catch (error) {
    throw new ConfigError(
      "decotool/code needs a package that isn't installed. Run: npm install quickjs-wasi\n" +
        'A bundle needs it installed beside the bundle, unless the plugin decotool/unplugin has put it inside.',
      { cause: error },
    );
  }
}
