import { checkPeers } from '../../core/optional-peer.js';

export { DecotoolModule, type DecotoolAsyncOptions } from './decotool-module.js';

checkPeers('decotool/nestjs');
