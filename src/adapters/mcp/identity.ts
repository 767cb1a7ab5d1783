import { VERSION } from '../../core/version.js';

/** How we introduce ourselves to the other side. */
export const IDENTITY = { name: 'decotool', version: VERSION };
