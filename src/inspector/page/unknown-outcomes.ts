import { ask, reasonOf } from './api.js';
import { announce, button, byId, h, patch } from './dom.js';
import type { UnknownView } from './protocol.js';
import { count, who } from './wording.js';

interface Counts {
  happened: number;
  freed: number;
  unknown: number;
}

const ADVICE =
  'These calls may have had their effect, so their keys are blocked. Reconcile asks each tool ' +
  'that can find out. Settle the rest with `decotool outcomes resolve`.';

let outcomes: UnknownView[] = [];
let report: string | undefined;
let isBusy = false;

/** Shows the `once` calls whose outcome is unknown, and offers to reconcile them. */
export async function refreshUnknownOutcomes(): Promise<void> {
  // A store that can't be read has a notice already.
  outcomes = await ask<UnknownView[]>('outcomes').catch(() => outcomes);
  draw();
}

function draw(): void {
  const items = outcomes.map(({ tool, key, caller }) =>
    h(
      'li',
      {},
      h('span', { class: 'mono' }, `${tool} ${key}`),
      h('span', { class: 'muted' }, ` ${who(caller)}`),
    ),
  );
  const action =
    outcomes.length > 0
      ? button('Reconcile', () => void reconcile(), {
          class: 'end',
          disabled: isBusy,
          'data-acts': true,
        })
      : button('Close', close, { class: 'end quiet' });
  byId('unknown').hidden = outcomes.length === 0 && report === undefined;
  patch(
    byId('unknown'),
    h('div', { class: 'row' }, h('h2', {}, count(outcomes.length, 'unknown outcome')), action),
    items.length > 0 && h('ul', {}, ...items),
    h('p', { class: 'help' }, report ?? ADVICE),
  );
}

async function reconcile(): Promise<void> {
  [isBusy, report] = [true, 'Asking…'];
  draw();
  report = await ask<Counts>('reconcile', {}).then(
    ({ happened, freed, unknown }) =>
      `${happened} happened, ${freed} freed, ${unknown} still unknown.`,
    reasonOf,
  );
  isBusy = false;
  announce(report);
  await refreshUnknownOutcomes();
}

function close(): void {
  report = undefined;
  draw();
}
