import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Button, Placeholder } from '../../ui/parts.js';
import { post, whyNotDone, type Polled } from './api.js';
import { useKeptRows } from './kept-rows.js';
import { More } from './more.js';
import { OutcomeCard } from './outcome-card.js';
import type { OutcomesView } from './protocol.js';

const ASKING = 'Asking…';

export function Outcomes(props: { polled: Polled<OutcomesView>; mayReconcile: boolean }): VNode {
  const { view, refresh } = props.polled;
  const [rows, clear] = useKeptRows(
    view?.outcomes ?? [],
    ({ id, startedAt }) => `${id} ${startedAt}`,
  );
  const [report, setReport] = useState('');
  const over = rows.filter(({ latest }) => !latest);

  async function reconcile(): Promise<void> {
    if (report === ASKING) return;
    setReport(ASKING);
    setReport(
      await post<Record<'happened' | 'freed' | 'unknown', number>>('reconcile', {}).then(
        ({ happened, freed }) =>
          `${happened} happened, and ${freed} didn’t. The rest need a person.`,
        whyNotDone,
      ),
    );
    refresh();
  }
  if (!view) return <p class="empty">Loading…</p>;
  if (rows.length === 0)
    return (
      <Placeholder title="Nothing to settle">
        A call appears here if nobody knows whether it took effect, or if its task stopped half way.
      </Placeholder>
    );
  return (
    <>
      <div class="toolbar">
        <Button class="quiet end" aria-disabled={over.length === 0} onClick={() => clear(over)}>
          Clear finished
        </Button>
        {props.mayReconcile && (
          <Button data-acts title="Some tools can find out for themselves" onClick={reconcile}>
            Check automatically
          </Button>
        )}
      </div>
      <p class="line muted" role="status">
        {report}
      </p>
      {rows.map((row) => (
        <OutcomeCard key={row.key} row={row} refresh={refresh} />
      ))}
      <More polled={props.polled} />
    </>
  );
}
