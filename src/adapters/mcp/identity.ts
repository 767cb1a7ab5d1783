import { createRequire } from 'node:module';

const manifest = createRequire(import.meta.url)('../../../package.json') as { version: string };

/** How we introduce ourselves to the other side. */
export const IDENTITY = { name: 'decotool', version: manifest.version };
