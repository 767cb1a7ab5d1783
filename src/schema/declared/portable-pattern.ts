const CLASS_OR_ESCAPE = /\[(?:\\[^]|[^\\\]])*\]|\\[^]/g;
const IN_CLASS = /\\[dswDSW]-(?!\])|-\\[dswDSW]|\\[^]/g;
const NEEDLESS_ESCAPE = /^\\[^\p{L}\d\\^$.*+?()[\]{}|/]$/u;

/** An expression as a schema's `pattern`, which has no flags and is read in Unicode mode. */
export function portablePattern({ source, flags }: RegExp): string | undefined {
  if (!/^[dgu]*$/.test(flags)) return undefined;
  if (isUnicode(source)) return source;
  const respelled = source.replace(CLASS_OR_ESCAPE, (found) =>
    found.startsWith('[') ? found.replace(IN_CLASS, respellInClass) : unescaped(found),
  );
  return isUnicode(respelled) ? respelled : undefined;
}

/** Unicode mode refuses `[\w-.]`, where the hyphen is only a hyphen. */
function respellInClass(found: string): string {
  if (found.length === 3) return found.replace('-', '\\-');
  return found === '\\-' ? found : unescaped(found);
}

/** It also refuses escapes that aren't needed, such as `\-` and `\@`. */
function unescaped(escape: string): string {
  return NEEDLESS_ESCAPE.test(escape) ? escape.slice(1) : escape;
}

function isUnicode(source: string): boolean {
  try {
    return new RegExp(source, 'u').unicode;
  } catch {
    return false;
  }
}
