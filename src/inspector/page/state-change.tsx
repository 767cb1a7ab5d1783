import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Part } from '../../ui/parts.js';
import type { CallView } from './protocol.js';

/** Past this many pairs of lines, all that lies between the common ends is marked as changed. */
const MOST_PAIRS = 1_000_000;
const MOST_LINES = 2000;

/** Shows a state before and after a call, with the lines that differ marked. */
export function StateChange({ state }: { state: NonNullable<CallView['state']> }): VNode {
  const { key, before, after } = state;
  const sides = useMemo(() => {
    const [old, fresh] = [before.split('\n'), after.split('\n')];
    const [removed, added] = changedLines(old.map(withoutComma), fresh.map(withoutComma));
    return [side('Before', old, removed, 'del'), side('After', fresh, added, 'ins')];
  }, [before, after]);
  return (
    <Part
      title={`State of ${key}`}
      aside={<span class="muted">{before === after ? 'Unchanged' : 'Changed'}</span>}
    >
      {before ? <div class="pair">{sides}</div> : <p class="muted">The method didn’t run.</p>}
    </Part>
  );
}

function side(title: string, lines: string[], changed: Set<number>, mark: 'del' | 'ins'): VNode {
  const shown = lines.slice(0, MOST_LINES).map((line, index) => {
    const Line = changed.has(index) ? mark : 'span';
    return <Line class="line">{`${line}\n`}</Line>;
  });
  return (
    <div>
      <h4>{title}</h4>
      <pre tabIndex={0} role="group" aria-label={`State ${title.toLowerCase()}`}>
        {shown}
        {lines.slice(MOST_LINES).join('\n')}
      </pre>
    </div>
  );
}

function withoutComma(line: string): string {
  return line.replace(/,$/, '');
}

/** The lines of each side that are outside their longest common subsequence. */
function changedLines(a: string[], b: string[]): [Set<number>, Set<number>] {
  let [start, endA, endB] = [0, a.length, b.length];
  while (start < endA && start < endB && a[start] === b[start]) start++;
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1])
    [endA, endB] = [endA - 1, endB - 1];
  const upTo = (end: number): Set<number> =>
    new Set(Array.from({ length: end - start }, (_, index) => start + index));
  const [removed, added] = [upTo(endA), upTo(endB)];
  if (removed.size * added.size > MOST_PAIRS) return [removed, added];

  const width = added.size + 1;
  const common = new Uint32Array((removed.size + 1) * width);
  const cell = (i: number, j: number): number => (i - start) * width + j - start;
  const from = (i: number, j: number): number => common[cell(i, j)]!;
  for (let i = endA - 1; i >= start; i--) {
    for (let j = endB - 1; j >= start; j--) {
      common[cell(i, j)] =
        a[i] === b[j] ? from(i + 1, j + 1) + 1 : Math.max(from(i + 1, j), from(i, j + 1));
    }
  }
  for (let [i, j] = [start, start]; i < endA && j < endB;) {
    if (a[i] === b[j]) {
      removed.delete(i++);
      added.delete(j++);
    } else if (from(i + 1, j) >= from(i, j + 1)) i++;
    else j++;
  }
  return [removed, added];
}
