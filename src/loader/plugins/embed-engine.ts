// A script's thread loads QuickJS by itself, where no bundler can see it. So the file that calls
// `codeMode` gets a copy of QuickJS to carry into the bundle.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { BUNDLED_ENGINE, type BundledEngine } from '../../core/bundled-files.js';
import { explainMissingPeer } from '../../core/optional-peer.js';
import type { Compiled } from '../compile/compile.js';
import { prependLine } from '../compile/prepend-line.js';

const SUBPATH = 'decotool/code';

export function withEngine(file: string, compiled: Compiled): Compiled {
  if (!/(from|require\(|import\()\s*(['"])decotool\/code\2/.test(compiled.code)) return compiled;
  const take = compiled.isModule
    ? `import { codeMode as __codeMode } from "${SUBPATH}";`
    : `const __codeMode = require("${SUBPATH}").codeMode;`;
  const key = `Symbol.for("${BUNDLED_ENGINE.description}")`;
  return prependLine(compiled, `${take} __codeMode[${key}] = ${JSON.stringify(engineFor(file))};`);
}

function engineFor(file: string): BundledEngine {
  const require = createRequire(file);
  try {
    return {
      url: asDataUrl(require.resolve('quickjs-wasi')),
      wasm: readFileSync(require.resolve('quickjs-wasi/quickjs.wasm'), 'base64'),
    };
  } catch (error) {
    throw explainMissingPeer(SUBPATH, 'quickjs-wasi', error);
  }
}

/** A module, with each module that it imports inside it. */
function asDataUrl(file: string): string {
  const code = readFileSync(file, 'utf8').replace(
    /^((?:import|export) .* from )'(\.[^']+)'/gm,
    (_, start: string, path: string) => `${start}'${asDataUrl(join(dirname(file), path))}'`,
  );
  return `data:text/javascript;base64,${Buffer.from(code).toString('base64')}`;
}
