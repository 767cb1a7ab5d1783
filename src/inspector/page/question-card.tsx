import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Draft, draftText, FormEditor } from '../../ui/argument-editor.js';
import { CodeBlock } from '../../ui/code-block.js';
import { useMemory } from '../../ui/memory.js';
import { Button } from '../../ui/parts.js';
import { type CardProps, keptHeight } from './steady-list.js';
import type { Issue } from '../../ui/views.js';
import { reasonOf } from '../../ui/wording.js';
import { ask, NoAnswer } from './api.js';
import { choose } from './calls.js';
import type { OutcomeView, QuestionView } from './protocol.js';
import { state } from './state.js';

type Props = CardProps & { question: QuestionView };

/** How the latest answer from this card has fared. */
interface Sent {
  isSending?: boolean;
  storedAt?: number;
  failure?: string;
  issues?: Issue[];
  isClosed?: boolean;
}

export function QuestionCard({ question, about, isPending, isPaused }: Props): VNode {
  const { id, tool, schema, data, refusal } = question;
  const card = useRef<HTMLFormElement>(null);
  const [draft, setDraft] = useMemory<Draft>(`question ${id}`, {});
  // A card that holds something that was typed and not stored is closed only by its user.
  const [isHeld, setHeld] = useMemory(`held ${id}`, false);
  const [{ isSending, storedAt = 0, failure, issues, isClosed }, setSent] = useState<Sent>({});
  // Its job may refuse an answer that was stored, and ask again.
  const isOpen = isPending && state.readAt > storedAt;
  const problem = failure ?? (isOpen && refusal && `The job refused an answer. ${refusal}`);
  useLayoutEffect(() => {
    if (failure) card.current?.lastElementChild?.scrollIntoView({ block: 'nearest' });
  }, [failure]);

  async function onSubmit(event: Event): Promise<void> {
    event.preventDefault();
    if (isSending) return;
    setHeld(true);
    setSent({ isSending: true });
    const sent = await answer(id, draftText(schema, draft));
    setHeld(!sent.storedAt);
    setSent(sent);
  }
  function edit(next: Draft): void {
    setHeld(true);
    setDraft(next);
  }
  function close(): void {
    setHeld(false);
    setSent({ isClosed: true });
  }
  return (
    <form
      id={`question-${id}`}
      ref={card}
      class={isOpen ? 'card' : 'card answered'}
      style={keptHeight(card, !isOpen)}
      hidden={isClosed && !isOpen}
      aria-label={`Question of ${tool}`}
      onSubmit={onSubmit}
    >
      <div class="row">
        <h2>
          <span class="mono">{tool}</span> asks
        </h2>
        {about}
      </div>
      <p class="description">{question.question}</p>
      {data !== undefined && <CodeBlock text={data} label="Data" />}
      <fieldset disabled={!isOpen}>
        <FormEditor name="answer" schema={schema} draft={draft} issues={issues} onChange={edit} />
      </fieldset>
      {problem && (
        <p class="note bad" role="alert">
          {problem}
        </p>
      )}
      <div class="row">
        {isOpen || isSending ? (
          <button type="submit" class="primary" data-acts aria-disabled={isPaused || isSending}>
            Answer
          </button>
        ) : (
          <strong>{storedAt ? 'Answered' : 'No longer open'}</strong>
        )}
        {!isOpen && !isSending && isHeld && (
          <Button class="quiet" onClick={close}>
            Close
          </Button>
        )}
      </div>
    </form>
  );
}

async function answer(id: string, value: string): Promise<Sent> {
  try {
    const { success, message, issues = [] } = await ask<OutcomeView>('answer', { id, value });
    const lines = issues.map(({ path, text }) => `${path}: ${text}`);
    if (!success)
      return { issues, failure: [`Your answer wasn’t stored. ${message}`, ...lines].join('\n') };
    choose('newest');
    state.wake();
    return { storedAt: performance.now() };
  } catch (error) {
    const doubt = error instanceof NoAnswer ? 'Your answer may not have been stored. ' : '';
    return { failure: doubt + reasonOf(error) };
  }
}
