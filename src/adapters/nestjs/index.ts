import { checkPeers } from '../../core/optional-peer.js';

export { DecotoolModule, type DecotoolAsyncOptions } from './decotool-module.js';
export type { DecotoolOptions, GuardOptions } from './options.js';

checkPeers('decotool/nestjs');
