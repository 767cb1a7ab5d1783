import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { announce, Button } from '../../ui/parts.js';
import { dateAndTime } from '../../ui/wording.js';
import { Failure, post, whyNotDone } from './api.js';
import { Card } from './card.js';
import { Dialog, TextField } from './dialog.js';
import type { Row } from './kept-rows.js';
import type { OutcomeView, StepView } from './protocol.js';
import { Values } from './values.js';
import { inWords, nameOf, visible, type Said, type Tone } from './words.js';

/** The words on a verdict's button, and what follows from the verdict. */
type Choice = [label: string, effect: string];

const KEEP: Choice = ['Keep as done', 'The task counts as done, and what it did stays.'];
const UNDONE: Choice = [
  'I have undone it',
  'The task counts as never done, so it can be asked for again. Nothing is undone for you.',
];
const KINDS: Record<
  OutcomeView['kind'],
  { badge: string; advice: string; yes: Choice; no: Choice }
> = {
  call: {
    badge: 'Outcome unknown',
    advice: 'Look it up in the other system. Did it take effect?',
    yes: ['It happened', 'It counts as done, and won’t be run again.'],
    no: ['It didn’t happen', 'It can be run again.'],
  },
  step: {
    badge: 'Step unknown',
    advice: 'Look the step up in the other system. Did it take effect?',
    yes: ['It happened', 'The step counts as done.'],
    no: ['It didn’t happen', 'The step will be run again.'],
  },
  'partly done': {
    badge: 'Partly done',
    advice: 'Finish the task by hand, or undo the steps that remain done.',
    yes: KEEP,
    no: UNDONE,
  },
  changed: {
    badge: 'Can’t go on',
    advice: 'Its code changed while it waited. Finish or undo it by hand.',
    yes: KEEP,
    no: UNDONE,
  },
};
const STEPS: Record<StepView['status'], [string, Tone]> = {
  succeeded: ['Done', 'good'],
  failed: ['Failed', 'bad'],
  unknown: ['Unknown', 'wait'],
  running: ['Started', 'wait'],
  waiting: ['Waiting', 'plain'],
  undone: ['Undone', 'plain'],
};
const BY_WORKER = ' The task goes on only when the application’s worker picks it up.';
const GONE: Said = { text: 'It has been settled elsewhere, or is running again.', tone: 'plain' };

export function OutcomeCard({
  row,
  refresh,
}: {
  row: Row<OutcomeView>;
  refresh: () => void;
}): VNode {
  const { id, startedAt, kind, tool, step, asker, job, why, idempotencyKey } = row.first;
  const { badge, advice, yes, no } = KINDS[kind];
  const [verdict, setVerdict] = useState<boolean>();
  const [ending, setEnding] = useState<Said>();
  const [label, meaning] = verdict ? yes : no;
  const effect = meaning + (job && yes !== KEEP ? BY_WORKER : '');
  const title = inWords(tool) + (kind === 'step' && step !== tool ? `: ${visible(step!)}` : '');

  async function settle({ reason, result }: Record<string, string>): Promise<string | undefined> {
    let said: Said = { text: `Settled. ${effect}`, tone: 'good' };
    try {
      await post('settle', { id, startedAt, happened: verdict, reason, result });
    } catch (error) {
      if (!(error instanceof Failure && error.status === 404)) return whyNotDone(error);
      said = { text: `Your answer changed nothing. ${error.message}`, tone: 'wait' };
    }
    setEnding(said);
    announce(said.text);
    refresh();
    return undefined;
  }
  return (
    <>
      <Card
        label={`${title} for ${nameOf(asker)}`}
        status={{ text: advice, tone: 'plain' }}
        ending={ending ?? (row.latest ? undefined : GONE)}
        buttons={
          <>
            <Button onClick={() => setVerdict(false)}>{no[0]}</Button>
            <Button onClick={() => setVerdict(true)}>{yes[0]}</Button>
          </>
        }
      >
        <header>
          <div>
            <h2>{title}</h2>
            <p class="muted">
              For <b>{nameOf(asker)}</b>, started {dateAndTime(startedAt)}
            </p>
          </div>
          <span class="badge wait">{badge}</span>
        </header>
        {why && <p class="note wait">{visible(why)}</p>}
        <div class="pair">
          <div>
            <h4>Arguments</h4>
            <Values text={row.first.arguments} label="Arguments" />
          </div>
          {job && job.steps.length > 0 && <Steps job={job} />}
        </div>
        {(kind === 'call' || kind === 'step') && (
          <p class="muted">
            Its reference in the other system (idempotency key): <code>{idempotencyKey}</code>
          </p>
        )}
      </Card>
      {verdict !== undefined && (
        <Dialog
          title={`${title}: ${label}?`}
          action="Settle"
          onSubmit={settle}
          onClose={() => setVerdict(undefined)}
        >
          <p>{effect} This can’t be taken back.</p>
          <TextField name="reason" label="How do you know?" />
          {verdict && yes !== KEEP && (
            <TextField name="result" label="What it returned, as text or JSON (optional)" />
          )}
        </Dialog>
      )}
    </>
  );
}

function Steps({ job }: { job: NonNullable<OutcomeView['job']> }): VNode {
  return (
    <div>
      <h4>Steps of “{inWords(job.tool)}”</h4>
      <ol class="steps" start={job.earlierSteps + 1}>
        {job.steps.map(({ name, status }) => (
          <li>
            {visible(name)} <span class={`badge ${STEPS[status][1]}`}>{STEPS[status][0]}</span>
          </li>
        ))}
      </ol>
    </div>
  );
}
