import type { Stage } from './call.js';
import { ask } from './stop.js';

/** Lets the tool's host refuse the caller, now that the arguments are known. */
export const authorize: Stage = async (call, next) => {
  await ask(call, call.tool.spec.authorize!);
  return next(call);
};
