import { allDiffer } from '../plan/checks.js';
import { type Plan, resolved } from '../plan/plan.js';
import type { Constraint, Rule } from './meaning.js';

/** `@ArrayUnique`. The library's own test is quadratic, and takes equal objects for different ones. */
export function uniqueItems(plan: Plan, passes: Rule['passes']): Constraint {
  const items = plan.kind === 'array' ? resolved(plan.items).kind : 'any';
  const scalars = ['string', 'number', 'integer', 'boolean', 'enum'].includes(items);
  return {
    test: (value: unknown[]) => hasNoRepeats(value, passes),
    expected: 'a list with no repeated items',
    keywords: scalars ? { uniqueItems: true } : undefined,
  };
}

/**
 * The identifier function of `@ArrayUnique` is out of reach, but the library calls it through the
 * array's `map`, and then compares with `filter`. A stand-in array catches the identifiers.
 */
function hasNoRepeats(items: unknown[], passes: Rule['passes']): boolean {
  let identities: unknown[] | undefined;
  const map = (identify: (item: unknown) => unknown): unknown[] => {
    identities = items.map((item) => identify(item));
    return [];
  };
  try {
    passes(Object.assign([], { map }));
  } catch {
    // The identifier tripped over an item that is already refused.
    return true;
  }
  return allDiffer(identities ?? items);
}
