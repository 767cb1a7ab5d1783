import { codeBlock } from './code-block.js';
import { button, byId, type Child, h, part, patch, placeholder } from './dom.js';
import { outcomeParts } from './outcome-parts.js';
import type { CallView, UsageView } from './protocol.js';
import { stateChange } from './state-change.js';
import { count, duration, titleOf, verdict, who } from './wording.js';

export interface CallActions {
  cancel(call: CallView): void;
  /** Puts the call's arguments and caller back in the editor. */
  edit(call: CallView): void;
  showJobs(): void;
}

/** Shows one call: what the model would read, and what happened behind it. */
export function showCall(call: CallView | undefined, actions: CallActions): void {
  if (!call) {
    const advice = 'Run a tool to see what the model would read, and what it did to the state.';
    return patch(byId('call'), placeholder('No call yet', advice));
  }
  const { outcome, state, attempts, step } = call;
  const { label, tone } = verdict(call);
  const facts = [who(call.caller), call.decision, outcome && duration(outcome.durationMs)];
  const edit = button('Edit again', () => actions.edit(call), {
    class: 'quiet',
    'data-key': 'edit',
  });

  const parts: Child[] = [
    h(
      'div',
      { class: 'row', 'data-key': 'head' },
      h('span', { class: `badge ${tone}` }, label),
      h('h2', { class: 'mono' }, titleOf(call)),
      Boolean(outcome?.repairs.length) && h('span', { class: 'badge wait' }, 'Repaired'),
      outcome?.isCut && h('span', { class: 'badge wait' }, 'Cut'),
      h('span', { class: 'end muted' }, facts.filter(Boolean).join(' · ')),
      outcome?.jobId &&
        button('Show jobs', () => actions.showJobs(), { class: 'quiet', 'data-key': 'jobs' }),
      !outcome &&
        !call.jobAction &&
        button('Cancel', () => actions.cancel(call), { 'data-key': 'cancel' }),
    ),
    call.note !== undefined && h('p', { class: 'note wait' }, call.note),
    ...(outcome
      ? outcomeParts(call, outcome, () => showCall(call, actions))
      : [
          h(
            'p',
            { class: 'muted' },
            call.progress ?? `Waiting for the ${step ? 'model' : 'tool'}…`,
          ),
        ]),
    step?.usage && part('Tokens', h('p', {}, usageText(step.usage))),
    outcome && state && statePart(state),
    attempts.length > 1 &&
      part(
        count(attempts.length, 'attempt'),
        h('ol', {}, ...attempts.map((ms) => h('li', {}, `began at ${duration(ms)}`))),
      ),
    !step && part('Arguments sent', codeBlock(call.arguments, 'Arguments sent'), edit),
  ];
  patch(byId('call'), h('div', { class: 'stack', 'data-key': `result ${call.id}` }, ...parts));
}

/** Shows a request that has started no call, so that an earlier result isn't taken for its answer. */
export function showRequest(label: string, tone: string, detail?: string): void {
  patch(
    byId('call'),
    h('div', { class: 'row' }, h('span', { class: `badge ${tone}` }, label)),
    detail && h('p', { class: `note ${tone}`, role: 'alert' }, detail),
  );
}

function statePart({ key, before, after }: NonNullable<CallView['state']>): HTMLElement {
  const body = before
    ? stateChange(before, after)
    : h('p', { class: 'muted' }, 'The method didn’t run.');
  return part(
    `State of ${key}`,
    body,
    h('span', { class: 'muted' }, before === after ? 'Unchanged' : 'Changed'),
  );
}

function usageText({
  inputTokens,
  outputTokens,
  cachedInputTokens,
  reasoningTokens,
}: UsageView): string {
  const cached = cachedInputTokens ? ` (${cachedInputTokens} cached)` : '';
  const reasoning = reasoningTokens ? ` (${reasoningTokens} reasoning)` : '';
  return `${inputTokens} in${cached}, ${outputTokens} out${reasoning}`;
}
