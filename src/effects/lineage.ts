/** Where a call stands in a tree of jobs. It is stored with the call's request, claim and job. */
export interface Lineage {
  /** The id of the job at the root. */
  readonly root: string;
  /** Set where the call belongs to another manager than the root's. */
  readonly owner?: Owner | undefined;
  /** Set where a durable tool made the call. */
  readonly step?: ParentStep | undefined;
}

export interface ParentStep {
  readonly id: string;
  readonly name: string;
  /** The id of the outermost durable job above the call, in the same manager. */
  readonly top: string;
  /** The ids of the durable jobs above the call, and of those among them that may yet undo it. */
  readonly jobs: readonly string[];
  readonly undoers: readonly string[];
  /** Whether the call is part of an undo. */
  readonly isUndo: boolean;
  readonly byModel?: boolean | undefined;
  /** Set where the guard on untrusted text passed over the job's tool, and so applies to all its calls. */
  readonly isGuarded?: true | undefined;
}

/** Which manager a call belongs to. */
export interface Owner {
  /** The tools that lead to it from the root's manager. */
  readonly path: readonly string[];
  /** A digest of its tools' names, which finds it when the path no longer does. */
  readonly tools: string;
  /** Set where its caller has the guard on untrusted text. */
  readonly isGuarded?: true | undefined;
}
