import type { ArgumentNames } from '../../core/parameters.js';
import { casesOf, type Plan } from './plan.js';

/** The names that a value which fits any of these plans can have, as the tool sees them. */
export function argumentNames(plans: readonly Plan[]): ArgumentNames {
  const cases = plans.flatMap(casesOf);
  const objects = cases.filter((plan) => plan.kind === 'object');
  const fields = objects.flatMap((plan) => plan.fields);
  return {
    declared: [...new Set(fields.flatMap(({ property }) => property ?? []))],
    // A transform may have made an object where the plan has none.
    open:
      objects.length === 0 ||
      cases.some(({ kind }) => kind === 'any') ||
      objects.some(
        (plan) => plan.patterns?.length || (plan.rest && !(plan.silentOnRest && fields.length > 0)),
      ),
    field(name) {
      const named = fields.filter(({ property }) => property === name);
      return argumentNames(
        named.length > 0
          ? named.map(({ plan }) => plan)
          : objects.flatMap(({ rest }) => rest ?? []),
      );
    },
    items: () =>
      argumentNames(
        cases.flatMap((plan) =>
          plan.kind === 'array' ? [...(plan.prefix ?? []), plan.items] : [],
        ),
      ),
  };
}
