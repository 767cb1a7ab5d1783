import { ConfigError } from './errors.js';

/** Makes a test for names from globs with `*`, `?`, `[a-z]` and `{one,two}`. An empty list matches nothing. */
export function nameMatcher(globs: readonly string[], option: string): (name: string) => boolean {
  if (!Array.isArray(globs) || globs.some((glob) => typeof glob !== 'string')) {
    throw new ConfigError(`\`${option}\` must be a list of name patterns, such as ['search_*'].`);
  }
  const patterns = globs.map((glob: string) => new RegExp(`^${translate(glob)}$`, 's'));
  return (name) => patterns.some((pattern) => pattern.test(name));
}

function translate(glob: string): string {
  return glob.replace(/\*+|\?|\[!?\w(?:\w|-(?=\w))*\]|\{[^{}]*\}|\W/g, (token) => {
    if (token.startsWith('*')) return '.*';
    if (token === '?') return '.';
    if (token.length === 1) return `\\${token}`;
    if (token.startsWith('[')) return token.replace('!', '^');
    return `(?:${token.slice(1, -1).split(',').map(translate).join('|')})`;
  });
}
