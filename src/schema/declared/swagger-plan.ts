// `@ApiProperty` describes a field, and no HTTP request is refused for it. So it fills in what nothing
// else says, and never loosens or tightens a rule.

import { jsonOf } from '../../core/serialise.js';
import { isRecord } from '../../core/types.js';
import { ANY_OBJECT, isScalar, jsonTypeOf, type Plan, type Scalar, takes } from '../plan/plan.js';
import { enumMeaning } from './built-in-rules.js';
import { constructorPlan } from './declared-type.js';
import { type TypeScope, unionOf } from './shape-plan.js';
import type { ApiRecord } from './swagger-metadata.js';
import { hasUnseenLeaf } from './unseen.js';

const UNSEEN: Plan = { kind: 'unseen' };
const NAMED = new Map<unknown, Plan>([
  ['string', { kind: 'string' }],
  ['number', { kind: 'number' }],
  ['integer', { kind: 'integer' }],
  ['boolean', { kind: 'boolean' }],
  ['object', ANY_OBJECT],
]);

/** Puts the documented type where a plan has none. */
export function withApiType(plan: Plan, api: ApiRecord | undefined, scope: TypeScope): Plan {
  return api && hasUnseenLeaf(plan) ? filled(plan, documentedType(api, scope)) : plan;
}

function filled(plan: Plan, documented: Plan): Plan {
  if (plan.kind === 'unseen')
    return hasUnseenLeaf(documented) && (plan.reason ?? plan.error) ? plan : documented;
  if (plan.kind === 'union') return unionOf(plan.options.map((one) => filled(one, documented)));
  if (plan.kind !== 'array') return plan;
  const items = documented.kind === 'array' ? documented.items : documented;
  return { ...plan, items: filled(plan.items, items) };
}

function documentedType(api: ApiRecord, scope: TypeScope): Plan {
  if (api.type === 'array')
    return { kind: 'array', items: api.items ? documentedType(api.items, scope) : UNSEEN };
  const types = [...new Set(valuesOf(api).map(jsonTypeOf))];
  const plan =
    types.length > 0
      ? unionOf(types.map((type) => NAMED.get(type) ?? { kind: 'null' }))
      : typePlan(api.type, scope);
  return api.isArray && plan.kind !== 'array' ? { kind: 'array', items: plan } : plan;
}

function typePlan(type: unknown, scope: TypeScope): Plan {
  if (Array.isArray(type)) return { kind: 'array', items: typePlan(type[0], scope) };
  if (isRecord(type)) return ANY_OBJECT;
  if (typeof type !== 'function') return NAMED.get(type) ?? UNSEEN;
  const isLazy = !type.prototype || type.name === 'type';
  return isLazy ? typePlan(type(), scope) : constructorPlan(type, scope);
}

/** The values of its `enum`, or of its items'. */
function valuesOf(api: ApiRecord): readonly Scalar[] {
  if (api.items) return valuesOf(api.items);
  if (Array.isArray(api.enum)) return api.enum.filter(isScalar);
  return isRecord(api.enum) ? enumMeaning(api.enum).values! : [];
}

/** Adds the documented values and examples to what is listed. */
export function withApiKeywords(
  plan: Plan,
  api: ApiRecord | undefined,
  listsValues: boolean,
): Plan {
  if (!api) return plan;
  const listed = listsValues ? withValues(plan, api) : plan;
  const isList = takes(plan, 'array') && !takes(plan, 'string');
  const examples = examplesOf(api).map((one) =>
    jsonOf(isList && !Array.isArray(one) ? [one] : one),
  );
  return examples.length > 0 ? { ...listed, keywords: { ...listed.keywords, examples } } : listed;
}

function withValues(plan: Plan, api: ApiRecord): Plan {
  if (plan.kind === 'array') return { ...plan, items: withValues(plan.items, api.items ?? api) };
  if (plan.kind === 'union')
    return { ...plan, options: plan.options.map((option) => withValues(option, api)) };
  const type = plan.kind === 'integer' ? 'number' : plan.kind;
  const fitting = valuesOf(api).filter((value) => value !== null && typeof value === type);
  const keywords = {
    ...(type === 'number' && api.type === 'integer' && { type: 'integer' }),
    ...(fitting.length > 0 && { enum: fitting }),
  };
  return Object.keys(keywords).length > 0
    ? { ...plan, keywords: { ...plan.keywords, ...keywords } }
    : plan;
}

/** `examples` is a list, or has a name for each. */
function examplesOf({ example, examples }: ApiRecord): unknown[] {
  if (example !== undefined) return [example];
  if (Array.isArray(examples)) return examples;
  return Object.values(isRecord(examples) ? examples : {}).map((one) =>
    isRecord(one) && 'value' in one ? one['value'] : one,
  );
}
