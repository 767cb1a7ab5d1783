import type { FieldShape } from '../../core/signature.js';
import type { Plan } from '../plan/plan.js';
import { withScope } from './class-plan.js';
import type { Definitions } from './declarations.js';
import { type ClassUse, shapePlan } from './shape-plan.js';
import { requireSeen } from './unseen.js';

/** The plan of an annotation that no decorator adds to: the whole arguments', or a result's. */
export function annotationPlan(
  source: FieldShape,
  definitions: Definitions,
  use: ClassUse,
  where: string,
): Plan {
  const read = source.check?.() ?? { type: source.type, definitions };
  const plan = withScope(where, use, (scope) => shapePlan(read.type, read.definitions, scope));
  requireSeen(plan, '', where, use === 'result' ? 'the result' : 'the arguments');
  return plan;
}
