import { ConfigError } from '../../core/errors.js';
import { ANY, type Plan } from '../plan/plan.js';

const SCALARS = new Set(['string', 'number', 'integer', 'boolean', 'date', 'url', 'enum']);
const LOADER =
  "or give it a type annotation and run through decotool's loader (node --import decotool/register), which reads the source";

/** A part of a plan whose type is unknown. */
interface Unseen {
  reason: string | undefined;
  error: Error | undefined;
  path: string;
  role: 'type' | 'item type' | 'value type';
}

export function findUnseen(
  plan: Plan,
  path = '',
  role: Unseen['role'] = 'type',
  followed?: Set<Plan>,
): Unseen | undefined {
  if (SCALARS.has(plan.kind) || followed?.has(plan)) return undefined;
  (followed ??= new Set()).add(plan);
  let found: Unseen | undefined;
  switch (plan.kind) {
    case 'unseen':
      return { reason: plan.reason, error: plan.error, path, role };
    case 'array':
      for (const item of [...(plan.prefix ?? []), plan.items])
        found ??= findUnseen(item, path, 'item type', followed);
      return found;
    case 'object':
      // A class's fields were checked when it was read.
      if (plan.type) return undefined;
      for (const field of plan.fields)
        found ??= findUnseen(
          field.plan,
          path ? `${path}.${field.key}` : field.key,
          'type',
          followed,
        );
      return found ?? (plan.rest && findUnseen(plan.rest, path, 'value type', followed));
    case 'union':
      for (const option of plan.options) found ??= findUnseen(option, path, role, followed);
      return found;
    default:
      return plan.kind === 'ref'
        ? findUnseen(plan.definition.plan, path, role, followed)
        : undefined;
  }
}

/** What the plan is of, which decides the decorators that can help. */
export type Subject = 'field' | 'parameter' | 'the arguments' | 'the result';

/** Refuses a plan with a part whose type is unknown, rather than let it take anything. */
export function requireSeen(plan: Plan, name: string, where: string, subject: Subject): void {
  const unseen = findUnseen(plan, name);
  if (!unseen) return;
  if (unseen.error) throw unseen.error;
  const { reason, path, role } = unseen;
  const what = `the ${role} of ${path ? `\`${path}\`` : subject}`;
  const problem = reason
    ? `${what} can't be given to a model: ${reason}.`
    : `${what} can't be seen at run time.`;
  // A reason's second sentence is its own fix, and a decorator would only hide the fault.
  if (reason && /\w\. [A-Z]/.test(reason)) throw new ConfigError(`${where}: ${problem}`);
  const decorator = name && path === name && decoratorFor(role, subject);
  let fix = 'Give it a type that JSON can hold, or `unknown` for any JSON.';
  if (decorator && !reason) fix = `Add ${decorator}; ${LOADER}.`;
  else if (decorator)
    fix = `Use a type that JSON can hold (\`unknown\` takes any), or add ${decorator}.`;
  throw new ConfigError(`${where}: ${problem}\n${fix}`);
}

function decoratorFor(role: Unseen['role'], subject: Subject): string {
  if (subject === 'parameter') {
    const type = { type: 'String', 'item type': '[String]', 'value type': 'Object' }[role];
    return `its type to @Param, as in @Param({ type: ${type} })`;
  }
  if (role === 'value type') return '@Type(() => Object) for any objects, or @Type(() => Class)';
  return role === 'item type'
    ? '@IsString({ each: true }) or the like, or @Type(() => Item) for objects'
    : '@IsString(), @IsInt(), @IsEnum(…) or the like, or @Type(() => Class) for an object';
}

/** Takes any JSON where the compiler recorded no type. A type that JSON can't hold stays unseen. */
export function withAnyForUnseen(plan: Plan): Plan {
  if (plan.kind === 'unseen') return (plan.reason ?? plan.error) ? plan : ANY;
  if (plan.kind === 'union') return { ...plan, options: plan.options.map(withAnyForUnseen) };
  return plan.kind === 'array' ? { ...plan, items: withAnyForUnseen(plan.items) } : plan;
}

export function hasUnseenLeaf(plan: Plan): boolean {
  return leavesOf(plan).some(({ kind }) => kind === 'unseen');
}

/** Whether it is unknown, or was written as `any` or `unknown`. A decorator says more. */
export function isVaguePlan({ kind }: Plan): boolean {
  return kind === 'unseen' || kind === 'any';
}

export function hasVagueLeaf(plan: Plan): boolean {
  return leavesOf(plan).some(isVaguePlan);
}

function leavesOf(plan: Plan): Plan[] {
  if (plan.kind === 'union') return plan.options.flatMap(leavesOf);
  return plan.kind === 'array' ? leavesOf(plan.items) : [plan];
}
