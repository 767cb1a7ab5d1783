import { ConfigError } from '../../core/errors.js';
import { expectationOf } from '../plan/expectation.js';
import type { Field, Plan, Transform } from '../plan/plan.js';
import { applyConstraints, applyTypes } from './apply-rules.js';
import { customRule } from './custom-rules.js';
import type { Declaration } from './declarations.js';
import { declaredType } from './declared-type.js';
import type { ReadRule } from './rule-meanings.js';
import { messageFor, remarkFor } from './rule-messages.js';
import { scopeAt, type TypeScope } from './shape-plan.js';
import { hasUnseenLeaf, requireSeen } from './unseen.js';

/** class-transformer's `TransformationType.PLAIN_TO_CLASS`. */
const PLAIN_TO_CLASS = 0;

/** The plan of one field or parameter. `initial` is its default value, if it has one. */
export function fieldPlan(
  declaration: Declaration,
  initial: unknown,
  scope: TypeScope,
  isParameter: boolean,
): Field {
  const { key, property, rules } = declaration;
  const { builtIn, custom, typing, conditions } = sortRules(rules);
  const inner = scopeAt(scope, `${scope.where}, in \`${property}\``);
  const declared = declaredType(declaration, initial, inner);
  // `@IsObject` beside `@ValidateNested` must not turn an unknown class into a free-form object.
  if (rules.some((rule) => rule.type === 'nestedValidation') && hasUnseenLeaf(declared)) {
    throw new ConfigError(
      `${scope.where}: \`${property}\` has @ValidateNested, but its class can't be seen at run time.\nAdd @Type(() => TheClass).`,
    );
  }
  const types = applyTypes(declared, typing, (rule, plan) => {
    throw new ConfigError(`${scope.where}: ${conflictText(property, rule, plan)}`);
  });
  requireSeen(types, property, scope.where, isParameter);

  // With a condition, a `?` only says that the field isn't always there.
  const optional =
    conditions.length > 0 ? rules.some((rule) => rule.name === 'isOptional') : declaration.optional;
  const required = !optional && initial === undefined;

  const plan = applyConstraints(types, builtIn);
  const remarks: string[] = [];
  for (const rule of custom) {
    const remark = remarkFor(rule);
    if (remark) remarks.push(rule.validateIf ? `In some cases, ${remark}` : remark);
  }
  const description = declaration.description ?? declaration.source?.description;
  if (conditions.length > 0 && required && !/required/i.test(description ?? '')) {
    remarks.push('Required in some cases.');
  }
  const presence = rules.find(
    (rule) => rule.message && ['isDefined', 'isNotEmpty'].includes(rule.name ?? ''),
  );
  return {
    key,
    property,
    plan: remarks.length > 0 ? { ...plan, remarks: [...(plan.remarks ?? []), ...remarks] } : plan,
    required,
    description,
    missingMessage: presence
      ? messageFor(presence)
      : (types.message ?? plan.checks?.find((check) => check.message)?.message),
    transform: transformOf(declaration),
    rules: custom.length > 0 ? custom.map(customRule) : undefined,
    condition:
      conditions.length > 0
        ? { types, holds: (owner, value) => conditions.every((holds) => holds(owner, value)) }
        : undefined,
  };
}

type Condition = (owner: object, value: unknown) => boolean;

interface SortedRules {
  /** Those that become checks and keywords. */
  builtIn: ReadRule[];
  /** Those that need the whole object. */
  custom: ReadRule[];
  /** Those that say something of the type. */
  typing: ReadRule[];
  conditions: Condition[];
}

function sortRules(rules: readonly ReadRule[]): SortedRules {
  const sorted: SortedRules = { builtIn: [], custom: [], typing: [], conditions: [] };
  for (const rule of rules) {
    const { meaning } = rule;
    if (meaning && !rule.validateIf) sorted.builtIn.push(rule);
    else if (rule.constraintCls) sorted.custom.push(rule);
    else if (rule.type === 'conditionalValidation' && rule.name !== 'isOptional') {
      sorted.conditions.push(rule.constraints![0] as Condition);
    }
    // A rule that only sometimes applies can still tell the type, but not narrow the values.
    if (rule.each || meaning) {
      if (!rule.validateIf || !meaning?.values) sorted.typing.push(rule);
    }
  }
  return sorted;
}

function transformOf({ transforms, type, property }: Declaration): Transform | undefined {
  if (transforms.length === 0) return undefined;
  return {
    afterConversion: type !== undefined,
    apply: (given, obj) =>
      transforms.reduce(
        (value, { transformFn }) =>
          transformFn({ value, key: property, obj, type: PLAIN_TO_CLASS, options: {} }),
        given,
      ),
  };
}

function conflictText(property: string, rule: ReadRule, plan: Plan): string {
  const name = rule.name!.replace(/^./, (first) => first.toUpperCase());
  const isArray =
    plan.kind === 'array' ||
    (plan.kind === 'union' && plan.options.some((one) => one.kind === 'array'));
  const subject = rule.each ? `each item of \`${property}\`` : `\`${property}\``;
  const fix =
    isArray && !rule.each
      ? 'Add { each: true } to check its items.'
      : 'Change the rule or the type.';
  return `${subject} is ${expectationOf(plan)}, which can never pass its @${name}. ${fix}`;
}
