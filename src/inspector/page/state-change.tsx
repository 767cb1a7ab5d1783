import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Check, Part } from '../../ui/parts.js';
import type { StateLine, StateView } from './protocol.js';

/** Shows a state before and after a call, with the lines that differ marked. */
export function StateChange({ state }: { state: StateView }): VNode {
  const { key, isChanged, before, after, excerpts } = state;
  const [isWhole, setWhole] = useState(false);
  const isCut = excerpts.flat().some(({ text }) => text.includes('…'));
  const aside = (
    <div class="row muted">
      {isCut && (
        <Check checked={isWhole} onChange={setWhole}>
          Full text
        </Check>
      )}
      <span>{isChanged ? 'Changed' : 'Unchanged'}</span>
    </div>
  );
  return (
    <Part title={`State of ${key}`} aside={aside}>
      {before ? (
        <div class="pair">
          {side('Before', isWhole ? [{ kind: 'same', text: before }] : excerpts[0], 'del')}
          {side('After', isWhole ? [{ kind: 'same', text: after }] : excerpts[1], 'ins')}
        </div>
      ) : (
        <p class="muted">The method didn’t run.</p>
      )}
    </Part>
  );
}

function side(title: string, lines: StateLine[], mark: 'del' | 'ins'): VNode {
  return (
    <div>
      <h4>{title}</h4>
      <pre tabIndex={0} role="group" aria-label={`State ${title.toLowerCase()}`}>
        {lines.map(({ kind, text }) => {
          const Line = kind === 'changed' ? mark : 'span';
          return <Line class={kind === 'gap' ? 'line muted' : 'line'}>{`${text}\n`}</Line>;
        })}
      </pre>
    </div>
  );
}
