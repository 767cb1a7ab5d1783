import { byId, h, patch } from './dom.js';
import type { CallView } from './protocol.js';
import { clock, count, duration, oneLine, titleOf, verdict, who } from './wording.js';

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
      'data-key': `call ${call.id}`,
      'aria-current': String(call.id === chosen),
      tabindex: call === tabStop ? '0' : '-1',
      onclick: () => choose(call.id),
    };
    const cells = [
      h('span', { class: 'muted when' }, clock(call.startedAt)),
      h('span', { class: 'mono what' }, titleOf(call)),
      h('span', { class: 'how' }, h('span', { class: `badge ${tone}` }, label)),
      h(
        'span',
        { class: 'muted who' },
        [call.decision, who(call.caller)].filter(Boolean).join(' · '),
      ),
      h('span', { class: 'mono muted with' }, oneLine(call.arguments)),
      h('span', { class: 'muted work' }, workOf(call)),
      bar(call, longest, tone),
      h('span', { class: 'number' }, call.outcome ? duration(call.outcome.durationMs) : '…'),
    ];
    return h('li', { 'data-key': `row ${call.id}` }, h('button', attributes, ...cells));
  };

  patch(byId('calls'), ...calls.toReversed().map(row));
  const steps = calls.filter(({ step }) => step);
  const tokens = steps.reduce((sum, call) => sum + tokensOf(call), 0);
  const totals = [
    count(calls.length - steps.length, 'call'),
    steps.length > 0 && count(steps.length, 'step'),
    tokens > 0 && count(tokens, 'token'),
  ];
  patch(byId('call-count'), totals.filter(Boolean).join(' · '));
}

function workOf(call: CallView): string {
  if (call.step) return call.step.usage ? count(tokensOf(call), 'token') : '';
  if (call.attempts.length > 0) return count(call.attempts.length, 'attempt');
  return call.outcome ? 'not run' : 'waiting';
}

function tokensOf({ step }: CallView): number {
  return step?.usage ? step.usage.inputTokens + step.usage.outputTokens : 0;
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
