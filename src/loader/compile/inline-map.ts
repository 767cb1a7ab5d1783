import type { Compiled } from './compile.js';

/** Compiled code that carries its source map. */
export function withInlineMap({ code, map }: Pick<Compiled, 'code' | 'map'>): string {
  const json = Buffer.from(JSON.stringify(map)).toString('base64');
  return `${code}\n//# sourceMappingURL=data:application/json;base64,${json}`;
}
