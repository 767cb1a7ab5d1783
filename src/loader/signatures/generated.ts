const MARKS = /@generated|generated (by|with|file)|auto-?generated|do not edit/i;

/** How far into a file its heading may start. */
export const HEADING_CHARS = 500;

/** Whether a file's heading says that a program wrote it, so that its user can't change it. */
export function isGenerated(comments: readonly { start: number; value: string }[]): boolean {
  return comments.some(({ start, value }) => start < HEADING_CHARS && MARKS.test(value));
}
