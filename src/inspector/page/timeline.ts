import { byId, fill, h } from './dom.js';
import type { CallView } from './protocol.js';
import { clock, count, duration, verdict, who } from './wording.js';

/** Lists the calls, newest first, each with a bar that has one segment an attempt. */
export function showTimeline(
  calls: CallView[],
  chosen: number | undefined,
  choose: (id: number) => void,
): void {
  const longest = Math.max(1, ...calls.map(lengthOf));
  const tabStop = calls.find(({ id }) => id === chosen) ?? calls.at(-1);

  const row = (call: CallView): HTMLElement => {
    const { label, tone } = verdict(call);
    const attributes = {
      type: 'button',
      'data-key': String(call.id),
      'aria-current': String(call.id === chosen),
      tabindex: call === tabStop ? '0' : '-1',
      onclick: () => choose(call.id),
    };
    const cells = [
      h('span', { class: 'muted when' }, clock(call.startedAt)),
      h('span', { class: 'mono' }, call.tool),
      h('span', {}, h('span', { class: `badge ${tone}` }, label)),
      h(
        'span',
        { class: 'muted who' },
        [who(call.caller), call.decision].filter(Boolean).join(' · '),
      ),
      h(
        'span',
        { class: 'muted' },
        call.attempts.length ? count(call.attempts.length, 'attempt') : 'not run',
      ),
      bar(call, longest, tone),
      h('span', { class: 'number' }, call.outcome ? duration(call.outcome.durationMs) : '…'),
    ];
    return h('li', {}, h('button', attributes, ...cells));
  };

  fill(byId('calls'), ...calls.toReversed().map(row));
  fill(byId('call-count'), count(calls.length, 'call'));
}

function lengthOf(call: CallView): number {
  return call.outcome?.durationMs ?? Date.now() - call.startedAt;
}

function bar(call: CallView, longest: number, tone: string): HTMLElement {
  const ends = [...call.attempts.slice(1), lengthOf(call)];
  const segments = ends.map((end, index) => {
    const segment = h('i', { class: index === ends.length - 1 ? tone : 'bad' });
    segment.style.width = `${(100 * (end - (ends[index - 1] ?? 0))) / longest}%`;
    return segment;
  });
  return h('span', { class: 'bar', 'aria-hidden': 'true' }, ...segments);
}
