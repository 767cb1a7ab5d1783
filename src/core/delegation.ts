/** The key in a tool's `meta` that says that another manager's calls do its work. */
export const DELEGATION: unique symbol = Symbol.for('decotool.Delegation');

export interface Delegation {
  /** Fields that `describeTools` adds to the tool's policy. */
  readonly policy: object;
  /** Whether the other manager has a tool, or reaches one that does. */
  hasTool(name: string): boolean;
  /** Whether it has the guard on untrusted text. Managers may reach each other, so `asked` notes each. */
  hasGuard(asked: Set<object>): boolean;
}

export function delegateIn(meta: object | undefined): Delegation | undefined {
  return (meta as { [DELEGATION]?: () => Delegation } | undefined)?.[DELEGATION]?.();
}
