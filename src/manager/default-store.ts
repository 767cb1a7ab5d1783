import type { Registry } from '../catalogue/registry.js';
import type { ToolPolicy } from '../core/policy.js';
import { MemoryStore } from '../store/memory-store.js';

/** The policies that hold only for as long as the store remembers. */
const STORED_POLICIES: Record<string, (policy: ToolPolicy) => unknown> = {
  '`once`': (policy) => policy.once,
  'an approval': (policy) => policy.approval,
  '`durable`': (policy) => policy.durable,
  '`background`': (policy) => policy.background,
  '`source`': (policy) => policy.source,
  '`afterUntrusted`': (policy) => policy.afterUntrusted,
  'a budget': (policy) => policy.budgets.length > 0,
};

/** Set for the whole process, since a Next.js server has a copy of this module for each bundle. */
const HAS_WARNED = Symbol.for('decotool.warnedOfDefaultStore');

/** The store of a manager that was given none. In production, it warns if a policy rests on it. */
export function defaultStore(registry: Registry): MemoryStore {
  if (process.env.NODE_ENV === 'production') registry.onChange(() => warnIfReliedOn(registry));
  return new MemoryStore();
}

function warnIfReliedOn(registry: Registry): void {
  if (HAS_WARNED in globalThis) return;
  for (const { spec, policy } of registry.all()) {
    const found = Object.entries(STORED_POLICIES).find(([, isSet]) => isSet(policy));
    if (!found) continue;
    Reflect.defineProperty(globalThis, HAS_WARNED, { value: true });
    process.emitWarning(
      `The tool ${spec.name} has ${found[0]}, but its manager has no \`store\`, so its records are kept in memory. ` +
        'A restart loses them, and no other manager or process sees them. ' +
        'Pass a SqliteStore or a PostgresStore as `store`, or `new MemoryStore()` if memory is enough.',
      { code: 'DECOTOOL_DEFAULT_STORE' },
    );
    return;
  }
}
