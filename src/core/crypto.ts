import type * as Crypto from 'node:crypto';

let loaded: typeof Crypto | undefined;

/** `node:crypto`, on first use. Importing it takes as long as importing the whole of decotool. */
export function nodeCrypto(): typeof Crypto {
  return (loaded ??= process.getBuiltinModule('node:crypto'));
}

/** SHA-256, in hex. */
export function digest(text: string): string {
  return nodeCrypto().createHash('sha256').update(text).digest('hex');
}
