import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { announce, Button } from '../../ui/parts.js';
import { count, reasonOf } from '../../ui/wording.js';
import { ask } from './api.js';
import { refreshOutcomes } from './poll.js';
import { state } from './state.js';
import { who } from './wording.js';

type Counts = Record<'happened' | 'freed' | 'unknown', number>;

const ASKING = 'Asking…';
const ADVICE =
  'These calls may have had their effect, so their keys are blocked. Reconcile asks each tool ' +
  'that can find out. Settle the rest with `decotool outcomes resolve`.';

/** Shows the `once` calls whose outcome is unknown, and offers to reconcile them. */
export function UnknownOutcomes(): VNode {
  const { outcomes } = state;
  const [last, setLast] = useState<{ text: string | undefined; revision: number }>();
  // A report speaks of the list that it left, and goes once that list changes.
  const isCurrent = last?.text === ASKING || last?.revision === state.outcomesRevision;
  const report = isCurrent ? last?.text : undefined;
  const setReport = (text: string | undefined): void =>
    setLast({ text, revision: state.outcomesRevision });
  async function reconcile(): Promise<void> {
    setReport(ASKING);
    const text = await ask<Counts>('reconcile', {}).then(
      ({ happened, freed, unknown }) =>
        `${happened} happened, ${freed} freed, ${unknown} still unknown.`,
      reasonOf,
    );
    await refreshOutcomes();
    setReport(text);
    announce(text);
  }
  return (
    <section class="card" aria-label="Unknown outcomes" hidden={outcomes.length === 0 && !report}>
      <div class="row">
        <h2>{count(outcomes.length, 'unknown outcome')}</h2>
        {outcomes.length > 0 ? (
          <Button class="end" data-acts disabled={report === ASKING} onClick={reconcile}>
            Reconcile
          </Button>
        ) : (
          <Button class="end quiet" onClick={() => setReport(undefined)}>
            Close
          </Button>
        )}
      </div>
      <ul hidden={outcomes.length === 0}>
        {outcomes.map(({ tool, key, caller }) => (
          <li>
            <span class="mono">
              {tool} {key}
            </span>{' '}
            <span class="muted">{who(caller)}</span>
          </li>
        ))}
      </ul>
      <p class="help">{report ?? ADVICE}</p>
    </section>
  );
}
