import { ConfigError } from '../../core/errors.js';
import type { Definition, Plan } from '../plan/plan.js';

const SCALARS = new Set(['string', 'number', 'integer', 'boolean', 'date', 'enum']);
const LOADER =
  "or give it a type annotation and run through decotool's loader (node --import decotool/register), which reads the source";

/** Refuses a plan with a part whose type is unknown, rather than let it take anything. */
export function requireSeen(plan: Plan, name: string, where: string, isParameter: boolean): void {
  if (SCALARS.has(plan.kind)) return;
  const followed = new Set<Definition>();
  const visit = (inner: Plan, path: string, isItem: boolean): void => {
    switch (inner.kind) {
      case 'unseen':
        throw new ConfigError(
          `${where}: ${explain(inner.reason, path, isItem, isParameter, path === name)}`,
        );
      case 'array':
        for (const item of [...(inner.prefix ?? []), inner.items]) visit(item, path, true);
        return;
      case 'object':
        // A class's fields were checked when it was read.
        if (inner.type) return;
        for (const field of inner.fields)
          visit(field.plan, path ? `${path}.${field.key}` : field.key, false);
        if (inner.rest) visit(inner.rest, path, true);
        return;
      case 'union':
        for (const option of inner.options) visit(option, path, isItem);
        return;
      case 'ref':
        if (followed.has(inner.definition)) return;
        followed.add(inner.definition);
        visit(inner.definition.plan, path, isItem);
    }
  };
  visit(plan, name, false);
}

export function hasUnseenLeaf(plan: Plan): boolean {
  if (plan.kind === 'union') return plan.options.some(hasUnseenLeaf);
  return plan.kind === 'array' ? hasUnseenLeaf(plan.items) : plan.kind === 'unseen';
}

function explain(
  reason: string | undefined,
  path: string,
  isItem: boolean,
  isParameter: boolean,
  canDecorate: boolean,
): string {
  const subject = `the ${isItem ? 'item type' : 'type'} of \`${path || 'the arguments'}\``;
  const problem = reason
    ? `${subject} can't be given to a model: ${reason}.`
    : `${subject} can't be seen at run time.`;
  if (!canDecorate || !path)
    return `${problem}\nGive it a type that JSON can hold, or \`unknown\` for any JSON.`;
  const decorator = decoratorFor(isItem, isParameter);
  return reason
    ? `${problem}\nUse a type that JSON can hold (\`unknown\` takes any), or add ${decorator}.`
    : `${problem}\nAdd ${decorator}; ${LOADER}.`;
}

function decoratorFor(isItem: boolean, isParameter: boolean): string {
  if (isParameter)
    return `its type to @Param, as in @Param({ type: ${isItem ? '[String]' : 'String'} })`;
  return isItem
    ? '@IsString({ each: true }) or the like, or @Type(() => Item) for objects'
    : '@IsString(), @IsInt(), @IsEnum(…) or the like, or @Type(() => Class) for an object';
}
