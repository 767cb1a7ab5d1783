import type { CallOptions } from '../pipeline/call.js';

/** What follows the tool in `tools.call`. The arguments may be left out if none is required. */
export type CallArguments<Args> = {} extends Args
  ? [args?: Args, options?: CallOptions]
  : [args: Args, options?: CallOptions];
