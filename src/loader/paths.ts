import { dirname, relative } from 'node:path';

export function withSlashes(path: string): string {
  return path.replaceAll('\\', '/');
}

/** A relative path from one file to another, with `/` between its parts. */
export function pathBetween(from: string, to: string): string {
  const path = withSlashes(relative(dirname(from), to));
  return path.startsWith('../') ? path : `./${path}`;
}
