import type * as Crypto from 'node:crypto';

let loaded: typeof Crypto | undefined;

/** `node:crypto`, on first use. Importing it takes as long as importing the whole of decotool. */
export function nodeCrypto(): typeof Crypto {
  return (loaded ??= process.getBuiltinModule('node:crypto'));
}
