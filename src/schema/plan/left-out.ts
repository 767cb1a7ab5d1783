import type { LeftOutMember } from '../../core/parameters.js';
import type { Plan } from './plan.js';

/** The union members that a plan does without, each at the shortest path to its union. */
export function leftOutMembers(root: Plan, rootPath: string): LeftOutMember[] {
  const paths = new Map([[root, rootPath]]);
  for (const [plan, path] of paths) {
    for (const [inner, step] of stepsFrom(plan))
      if (!paths.has(inner)) paths.set(inner, (path + step).replace(/^\./, ''));
  }
  return [...paths].flatMap(([{ leftOut = [] }, path]) => leftOut.map((type) => ({ path, type })));
}

function stepsFrom(plan: Plan): [inner: Plan, step: string][] {
  switch (plan.kind) {
    case 'array':
      return [...(plan.prefix ?? []), plan.items].map((item) => [item, '[]']);
    case 'object': {
      const fields = plan.fields.map((field): [Plan, string] => [field.plan, `.${field.key}`]);
      return plan.rest ? [...fields, [plan.rest, '.*']] : fields;
    }
    case 'union':
      return plan.options.map((option) => [option, '']);
    default:
      return plan.kind === 'ref' ? [[plan.definition.plan, '']] : [];
  }
}
