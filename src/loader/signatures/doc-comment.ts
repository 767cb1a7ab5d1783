import type { Comment, Node } from 'oxc-parser';
import { parseDoc, type DocComment } from './parse-doc.js';
import { declarationOf, decoratorsOf, startOf, type Source } from './source.js';

// A comment with one of these is about something other than the code that follows it.
const FREESTANDING =
  /^(typedef|callback|import|file|fileoverview|module|license|packageDocumentation)$/;

/** The doc comment above a node, or among its decorators. */
export function docOf(source: Source, node: Node): DocComment | undefined {
  const inner = declarationOf(node);
  for (const { end } of decoratorsOf(inner).toReversed()) {
    const comment = source.comments[indexAfter(source, end)];
    if (comment && isDoc(comment) && isBlank(source, end, comment.start)) return parseDoc(comment);
  }
  let edge = startOf(node);
  for (let index = indexAfter(source, edge) - 1; index >= 0; index--) {
    const comment = source.comments[index]!;
    if (!isBlank(source, comment.end, edge)) break;
    const doc = isDoc(comment) ? parseDoc(comment) : undefined;
    if (doc && !doc.tags.some(({ tag }) => FREESTANDING.test(tag))) return doc;
    edge = comment.start;
  }
  return undefined;
}

export function isDoc({ type, value }: Comment): boolean {
  return type === 'Block' && value.startsWith('*');
}

/** The index of the first comment that starts at or after an offset. */
function indexAfter({ comments }: Source, offset: number): number {
  let [low, high] = [0, comments.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (comments[middle]!.start < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

function isBlank({ text }: Source, start: number, end: number): boolean {
  return text.slice(start, end).trim() === '';
}
