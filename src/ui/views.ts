// What a server sends for the shared forms and cards. Servers compile this file, so it holds types only.

export type Schema = { [keyword: string]: unknown };

/** What is wrong with one argument. Its path is written as in code: `items[2].sku`. */
export interface Issue {
  path: string;
  text: string;
}

/** A request for approval. */
export interface RequestView {
  id: string;
  tool: string;
  /** As indented JSON. */
  arguments: string;
  /** What the tool's check returned, as indented JSON. */
  preview: string | undefined;
  overBudget: boolean;
  /** Whether no tool has its name now. */
  toolIsGone: boolean;
  expiresAt: number;
  /** Who may approve, how many of them must, and the ids of those who have. */
  approvers?: { roles: readonly string[]; count: number; votes: string[] } | undefined;
  /** The tools whose untrusted text was read, and the arguments that the user didn't write. */
  untrusted?: { sources: readonly string[]; arguments: readonly string[] } | undefined;
  /** The code of the script that made the call. */
  script?: string | undefined;
}

/** A person's answer to a request. */
export interface Answer {
  id: string;
  approve: boolean;
  reason: string;
  /** Their edit, as typed. */
  arguments?: string | undefined;
}
