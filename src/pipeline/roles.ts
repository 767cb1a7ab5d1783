import { hasRole } from '../catalogue/access.js';
import type { Stage } from './call.js';
import { refusal } from './results.js';

export const checkRoles: Stage = (call, next) => {
  if (hasRole(call.tool, call.principal)) return next(call);
  return refusal(call, {
    code: 'FORBIDDEN',
    message: `This user isn't allowed to use ${call.name}.`,
    suggestion: "Don't repeat the call. Tell the user that they lack the permission.",
  });
};
