import type { VNode } from 'preact';
import { CodeBlock } from '../../ui/code-block.js';
import { Button, Part, Placeholder } from '../../ui/parts.js';
import { count, duration } from '../../ui/wording.js';
import { chosenCall, send } from './calls.js';
import { open } from './navigation.js';
import { OutcomeParts } from './outcome-parts.js';
import type { CallView, UsageView } from './protocol.js';
import { StateChange } from './state-change.js';
import { type Request, state } from './state.js';
import { editAgain } from './tool-panel.js';
import { titleOf, verdict, who } from './wording.js';

export function CallPanel(): VNode {
  const { chosen } = state;
  const call = chosenCall();
  const noCall =
    chosen === 'newest' ? (
      <Placeholder title="No call yet">
        Run a tool to see what the model would read, and what it did to the state.
      </Placeholder>
    ) : (
      <NoCall {...(typeof chosen === 'object' ? chosen : unheardOf(chosen))} />
    );
  return (
    <section id="call" class="stack" aria-label="Result" tabIndex={-1}>
      {call ? <Call key={call.id} call={call} /> : noCall}
    </section>
  );
}

function unheardOf(id: number): Request {
  const isOld = id < (state.status?.oldestCall ?? 0);
  return { label: isOld ? 'No longer in the timeline' : 'Sending', tone: 'busy' };
}

function NoCall({ label, tone, detail }: Request): VNode {
  return (
    <>
      <div class="row">
        <span class={`badge ${tone}`}>{label}</span>
      </div>
      {detail && (
        <p class={`note ${tone}`} role="alert">
          {detail}
        </p>
      )}
    </>
  );
}

/** One call: what the model would read, and what happened behind it. */
function Call({ call }: { call: CallView }): VNode {
  const { id, outcome, attempts, step } = call;
  const { label, tone } = verdict(call);
  const facts = [who(call.caller), call.decision, outcome && duration(outcome.durationMs)];
  const isTheirs = call.decision?.endsWith('someone else');
  const again = (
    <Button class="quiet" onClick={() => editAgain(call)}>
      Edit again
    </Button>
  );
  return (
    <>
      <div class="row">
        <span class={`badge ${tone}`}>{label}</span>
        <h2 class="mono">{titleOf(call)}</h2>
        {Boolean(outcome?.repairs.length) && <span class="badge wait">Repaired</span>}
        {outcome?.isCut && <span class="badge wait">Cut</span>}
        <span class="end muted">{facts.filter(Boolean).join(' · ')}</span>
        {outcome?.jobId && (
          <Button class="quiet" onClick={() => open('jobs')}>
            Show jobs
          </Button>
        )}
        {!outcome && !call.jobAction && (
          <Button onClick={() => send('cancel', { id })}>Cancel</Button>
        )}
      </div>
      {call.note && <p class="note wait">{call.note}</p>}
      {outcome ? (
        <OutcomeParts call={call} outcome={outcome} />
      ) : (
        <p class="muted">{call.progress ?? `Waiting for the ${step ? 'model' : 'tool'}…`}</p>
      )}
      {step?.usage && <Part title="Tokens">{usageText(step.usage)}</Part>}
      {outcome && call.state && <StateChange state={call.state} />}
      {attempts.length > 1 && (
        <Part title={count(attempts.length, 'attempt')}>
          Began at {attempts.map(duration).join(', ')}
        </Part>
      )}
      {!step && (
        <Part title={isTheirs ? 'Arguments as they decided' : 'Arguments sent'} aside={again}>
          <CodeBlock text={call.arguments} label="Arguments sent" />
        </Part>
      )}
    </>
  );
}

function usageText(usage: UsageView): string {
  const { inputTokens, outputTokens, cachedInputTokens, reasoningTokens } = usage;
  const cached = cachedInputTokens ? ` (${cachedInputTokens} cached)` : '';
  const reasoning = reasoningTokens ? ` (${reasoningTokens} reasoning)` : '';
  return `${inputTokens} in${cached}, ${outputTokens} out${reasoning}`;
}
