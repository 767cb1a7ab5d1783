import { ConfigError } from '../core/errors.js';
import { lineageOf, type Constructor } from '../core/types.js';
import { companionsOf, type CompanionRecord } from '../decorators/companions.js';
import type { ToolMethod } from './tool-methods.js';

export type Method = Pick<ToolMethod, 'key' | 'isStatic'>;
type Companions = Partial<Record<CompanionRecord['decorator'], Method>>;

/** Each tool's `@Check` and `@Reconcile` methods, inherited ones included. */
export function companionMethods(
  type: Constructor,
  tools: readonly ToolMethod[],
): Map<ToolMethod, Companions> {
  const found = new Map<ToolMethod, Companions>();
  const declared = lineageOf(type).flatMap((owner) => [
    ...companionsOf(owner.prototype as object).map((record) => ({ ...record, isStatic: false })),
    ...companionsOf(owner).map((record) => ({ ...record, isStatic: true })),
  ]);
  for (const { decorator, key, isStatic, tools: names } of declared) {
    const where = `${type.name}.${String(key)}, @${decorator}`;
    if (tools.some((tool) => tool.key === key && tool.isStatic === isStatic))
      throw new ConfigError(`${where}: this method is a @Tool too. Use a method of its own.`);
    for (const name of names) {
      const tool = tools.find((method) => method.key === name);
      if (!tool) {
        const known = tools.map((method) => String(method.key)).join(', ') || '(none)';
        throw new ConfigError(
          `${where}: \`${name}\` isn't a @Tool method of the class. Those are: ${known}.`,
        );
      }
      const earlier = found.get(tool)?.[decorator];
      if (earlier && earlier.key !== key) {
        throw new ConfigError(
          `${where}: \`${name}\` has one already, in ${String(earlier.key)}. Override that method, or merge the two.`,
        );
      }
      found.set(tool, { ...found.get(tool), [decorator]: { key, isStatic } });
    }
  }
  return found;
}
