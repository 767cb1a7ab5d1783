/**
 * What the program asks of the hooks, which may run on another thread. A request travels as an
 * import specifier, so it needs no port and keeps its order among the imports.
 */
export type Request =
  | { type: 'import'; url: string; generation: number }
  | { type: 'import-all'; urls: string[]; generation: number }
  | { type: 'claim-all' }
  | { type: 'list-files' };

const SCHEME = 'decotool-loader:';
let sent = 0;

export function specifierOf(request: Request): string {
  // Node remembers what a specifier resolved to, so no two may be alike.
  return SCHEME + Buffer.from(JSON.stringify({ ...request, id: sent++ })).toString('base64url');
}

export function requestOf(specifier: string): Request | undefined {
  if (!specifier.startsWith(SCHEME)) return undefined;
  return JSON.parse(Buffer.from(specifier.slice(SCHEME.length), 'base64url').toString()) as Request;
}

/** A module whose default export is the answer. */
export function answerUrl(answer: unknown): string {
  return `data:text/javascript,${encodeURIComponent(`export default ${JSON.stringify(answer)}`)}`;
}
