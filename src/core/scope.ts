/** Whom a call is made for. Add your own fields by declaration merging. */
export interface Principal {
  /** The user's id, unique within the tenant. */
  id: string;
  /** The organisation that the user belongs to. Sessions and `once` keys never cross tenants. */
  tenant?: string | undefined;
  /** What the `roles` policy is checked against. */
  roles?: readonly string[] | undefined;
}

/** Whose session to work on. A session is its tenant, its principal's id and its name together. */
export interface Scope {
  /** The session's name. Default: `'default'`. */
  session?: string | undefined;
  /** The user. Without one, the call is anonymous and has no roles. */
  principal?: Principal | undefined;
}

export const DEFAULT_SESSION = 'default';
