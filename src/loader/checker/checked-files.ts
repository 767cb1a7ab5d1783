/** The project's files that the checker's answers came from in this process, for watchers. */
export const checkedFiles: Set<string> = new Set();
