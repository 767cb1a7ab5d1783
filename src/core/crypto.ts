import type * as Crypto from 'node:crypto';

let loaded: typeof Crypto | undefined;

/** `node:crypto`, on first use. Importing it takes as long as importing the whole of decotool. */
export function nodeCrypto(): typeof Crypto {
  return (loaded ??= process.getBuiltinModule('node:crypto'));
}

/** SHA-256, in hex. */
export function digest(text: string): string {
  return nodeCrypto().hash('sha256', text);
}

/** A digest in the form of a UUID, which is what services expect of a key. */
export function asUuid(hex: string): string {
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}
