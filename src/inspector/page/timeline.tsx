import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { moveByArrows } from '../../ui/keyboard.js';
import { Button } from '../../ui/parts.js';
import { clock, count, duration } from '../../ui/wording.js';
import { chosenCall, turnTo } from './calls.js';
import { byId } from './navigation.js';
import type { CallView } from './protocol.js';
import { state } from './state.js';
import { oneLine, titleOf, verdict, who } from './wording.js';

/** Lists the calls, newest first, each with a bar that has one segment an attempt. */
export function Timeline(): VNode {
  const { calls } = state;
  const chosen = chosenCall();
  const newest = calls.at(-1);
  // Only a call that this page has turned to may move the rows under the pointer.
  const isFollowed = chosen === newest;
  const toTop = (isWanted: boolean): void => {
    if (isWanted) byId('calls').scrollTo(0, 0);
  };
  useLayoutEffect(() => toTop(isFollowed || !byId('calls').matches(':hover')), [newest?.id]);
  useLayoutEffect(() => toTop(isFollowed), [isFollowed]);
  const longest = Math.max(1, ...calls.map(lengthOf));
  const steps = calls.filter(({ step }) => step);
  const tokens = steps.reduce((sum, call) => sum + tokensOf(call), 0);
  const totals = [
    count(calls.length - steps.length, 'call'),
    steps.length > 0 && count(steps.length, 'step'),
    tokens > 0 && count(tokens, 'token'),
  ];
  return (
    <section id="timeline" aria-label="Timeline">
      <div class="row">
        <h2>Timeline</h2>
        <span class="muted">{totals.filter(Boolean).join(' · ')}</span>
      </div>
      <ol id="calls" onKeyDown={moveByArrows}>
        {calls.toReversed().map((call) => (
          <li key={call.id}>
            <Button
              data-key={`call ${call.id}`}
              aria-current={call === chosen}
              tabIndex={call === (chosen ?? newest) ? 0 : -1}
              onClick={() => turnTo(call.id)}
            >
              <Cells call={call} longest={longest} />
            </Button>
          </li>
        ))}
      </ol>
    </section>
  );
}

function Cells({ call, longest }: { call: CallView; longest: number }): VNode {
  const { label, tone } = verdict(call);
  const ends = [...call.attempts.slice(1), lengthOf(call)];
  const segments = ends.map((end, index) => (
    <i
      class={index === ends.length - 1 ? tone : 'bad'}
      style={{ width: `${(100 * (end - (ends[index - 1] ?? 0))) / longest}%` }}
    />
  ));
  return (
    <>
      <span class="muted when">{clock(call.startedAt)}</span>
      <span class="mono">{titleOf(call)}</span>
      <span class="how">
        <span class={`badge ${tone}`}>{label}</span>
      </span>
      <span class="muted">{[call.decision, who(call.caller)].filter(Boolean).join(' · ')}</span>
      <span class="mono muted with">{oneLine(call.arguments)}</span>
      <span class="muted work">{workOf(call)}</span>
      <span class="bar" aria-hidden="true">
        {segments}
      </span>
      <span class="number">{call.outcome ? duration(call.outcome.durationMs) : '…'}</span>
    </>
  );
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
