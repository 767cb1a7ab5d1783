/** Where a call stands in a tree of jobs. It is stored with the call's request, claim and job. */
export interface Lineage {
  /** The id of the job at the root. */
  readonly root: string;
  /** Set where the call belongs to another manager than the root's. */
  readonly owner?: Owner | undefined;
}

/** Which manager a call belongs to. */
export interface Owner {
  /** The tools that lead to it from the root's manager. */
  readonly path: readonly string[];
  /** A digest of its tools' names, which finds it when the path no longer does. */
  readonly tools: string;
}
