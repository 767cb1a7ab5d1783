import { ConfigError } from '../../core/errors.js';
import { valueForAbsent } from '../parse/read-transformed.js';
import { expectationOf } from '../plan/expectation.js';
import { ANY, casesOf, type Field, JSON_TYPES, type Plan, takes } from '../plan/plan.js';
import { applyConstraints, applyTypes, type Conflict, hintTypes } from './apply-rules.js';
import { customRule } from './custom-rules.js';
import { type Declaration, demandsPresence } from './declarations.js';
import { declaredType, scopeFor } from './declared-type.js';
import type { ReadRule } from './rule-meanings.js';
import { messageFor, remarkFor } from './rule-messages.js';
import { scopeAt, type TypeScope, unionOf } from './shape-plan.js';
import { withApiKeywords, withApiType } from './swagger-plan.js';
import { parsesJson, transformOf } from './transforms.js';
import {
  findUnseen,
  hasUnseenLeaf,
  hasVagueLeaf,
  requireSeen,
  type Subject,
  withAnyForUnseen,
} from './unseen.js';

/** The plan of one field or parameter. `initial` is its default value, if it has one. */
export function fieldPlan(
  declaration: Declaration,
  initial: unknown,
  scope: TypeScope,
  subject: Subject,
): Field {
  const { key, property, rules, source, api } = declaration;
  const { builtIn, custom, typing, conditions } = sortRules(rules);
  const inner = scopeAt(scope, `${scope.where}, in \`${property}\``);
  const isNested = rules.some((rule) => rule.type === 'nestedValidation');
  let declared = declaredType(declaration, initial, inner);
  if (isNested && !source?.check) declared = withApiType(declared, api, inner);
  const conflict: Conflict = (rule, plan) => {
    throw new ConfigError(`${scope.where}: ${conflictText(property, rule, plan)}`);
  };
  let types = applyTypes(declared, typing, conflict);
  // `@IsObject` beside `@ValidateNested` must not turn an unknown class into a free-form object.
  const lacksClass = isNested && hasVagueLeaf(declared);
  // The checker is slow to start, so it is asked only for what the decorators leave open.
  if (source?.check && (lacksClass || findUnseen(types))) {
    const { type, optional, definitions } = source.check();
    const answered = { ...source, type, optional: source.optional || optional, check: undefined };
    const absent = declaration.optional || (optional && !rules.some(demandsPresence));
    return fieldPlan(
      { ...declaration, source: answered, definitions, optional: absent },
      initial,
      scope,
      subject,
    );
  }
  if (lacksClass) {
    throw new ConfigError(
      `${scope.where}: \`${property}\` has @ValidateNested, but its class can't be seen at run time.\nAdd @Type(() => TheClass).`,
    );
  }
  // Nest's `whitelist` strips nothing from an object that it doesn't validate.
  if (api)
    types = withApiType(
      types,
      api,
      scope.use === 'whitelist' ? scopeFor(inner, 'arguments') : inner,
    );
  const untyped = subject === 'field' && hasUnseenLeaf(types);
  if (untyped) types = withAnyForUnseen(types);
  requireSeen(types, property, scope.where, subject);

  const markedOptional = rules.some((rule) => rule.name === 'isOptional');
  // `@IsOptional` lets null past the other rules.
  const isLax = scope.use === 'result' || builtIn.length + custom.length === 0;
  const nullable =
    (markedOptional && declared.kind === 'union' && takes(declared, 'null')) ||
    (api?.nullable && (markedOptional || isLax));
  if (nullable && !takes(types, 'null')) types = unionOf([types, { kind: 'null' }]);
  // Without the source a `?` can't be seen, so a field that is untyped may well have one.
  const mayBeAbsent = isLax && (api ? api.required === false : untyped && !source);
  // With a condition, a `?` only says that the field isn't always there.
  const optional = conditions.length > 0 ? markedOptional : declaration.optional;
  const required = !optional && !mayBeAbsent && initial === undefined;

  const checked = applyConstraints(types, builtIn);
  // A client holds a result to its schema, so that lists only what is enforced.
  const plan = withApiKeywords(checked, api, scope.use !== 'result');
  const remarks: string[] = [];
  for (const rule of custom) {
    const remark = remarkFor(rule);
    if (remark) remarks.push(rule.validateIf ? `In some cases, ${remark}` : remark);
  }
  const description = declaration.description ?? api?.description ?? source?.description;
  if (
    conditions.length > 0 &&
    required &&
    api?.required !== false &&
    !/required/i.test(description ?? '')
  ) {
    remarks.push('Required in some cases.');
  }
  const presence = rules.find(
    (rule) => rule.message && ['isDefined', 'isNotEmpty'].includes(rule.name ?? ''),
  );
  const transform = scope.use === 'result' ? undefined : transformOf(declaration);
  const mayParse = transform && conditions.length === 0 && isTextByAnnotation(types, typing);
  if (mayParse && parsesJson(declaration)) remarks.push('Must be JSON text.');
  return {
    key,
    property,
    plan: remarks.length > 0 ? { ...plan, remarks: [...(plan.remarks ?? []), ...remarks] } : plan,
    required,
    description,
    missingMessage: presence
      ? messageFor(presence)
      : (types.message ?? plan.checks?.find((check) => check.message)?.message),
    transform,
    parsed: mayParse ? applyConstraints(ANY, builtIn) : undefined,
    untyped,
    supplied: transform?.whenAbsent && valueForAbsent(transform, {}) != null,
    rules: custom.length > 0 ? custom.map(customRule) : undefined,
    condition:
      conditions.length > 0
        ? {
            types: bareType(hintTypes(declared, typing, conflict), types),
            holds: (owner, value) => conditions.every((holds) => holds(owner, value)),
          }
        : undefined,
  };
}

/** A query DTO's annotation may be that of the text that comes in, and not of what a transform makes of it. */
function isTextByAnnotation(types: Plan, typing: readonly ReadRule[]): boolean {
  return (
    casesOf(types).every(({ kind }) => kind === 'string' || kind === 'null') &&
    typing.every(({ each, meaning }) => !each && !meaning?.type && !meaning?.values)
  );
}

/** While a condition is false, `@IsIn` or `@IsInt` doesn't apply. The type does, if the rules agree with it. */
function bareType(declared: Plan, narrowed: Plan): Plan {
  const agrees = JSON_TYPES.every((type) => !takes(narrowed, type) || takes(declared, type));
  return agrees && !findUnseen(declared) ? declared : narrowed;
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
    if (rule.each || meaning) sorted.typing.push(rule);
  }
  // Where every rule has a `validateIf` of its own, the field is needed only when one of them holds.
  const { builtIn, custom, conditions } = sorted;
  if (builtIn.length === 0 && custom.length > 0 && custom.every((rule) => rule.validateIf))
    conditions.push((owner, value) => custom.some((rule) => rule.validateIf!(owner, value)));
  return sorted;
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
