import { getToolName, isToolUIPart } from 'ai';
import type { MouseEvent } from 'react';
import { createRoot } from 'react-dom/client';
import { Composer } from './composer.js';
import { Part } from './part.js';
import { QuestionForm } from './question-form.js';
import { useFollow } from './use-follow.js';
import { customer, useSupportChat } from './use-support-chat.js';

/** The second click of a double click lands on whichever button has taken the first one's place. */
function ignoreSecondClick(event: MouseEvent) {
  if (event.detail < 2 || !(event.target as Element).closest('button')) return;
  event.preventDefault();
  event.stopPropagation();
}

function Support() {
  const chat = useSupportChat();
  const log = useFollow();
  const last = chat.messages.at(-1);
  const { questions = [], pendingJobs = [] } = last?.metadata ?? {};
  const withStaff = (last?.parts ?? [])
    .filter(isToolUIPart)
    .filter(({ output }) => Object(output).status === 'waiting-for-staff')
    .map(getToolName);
  const notes = new Set([
    ...withStaff.map((tool) => `${tool} is waiting for our staff`),
    ...pendingJobs.map(
      ({ tool, approvalIds }) =>
        `${tool} is ${approvalIds ? 'waiting for our staff' : 'under way'}`,
    ),
  ]);

  return (
    <main onClickCapture={ignoreSecondClick}>
      <header>
        <h1>NetShop support</h1>
        <p>Signed in as {customer}</p>
      </header>
      <div role="log" aria-label="Conversation" aria-busy={chat.busy} tabIndex={0} ref={log.ref}>
        <div>
          {chat.messages.map((message) => (
            <article key={message.id} aria-label={message.role === 'user' ? 'You' : 'Assistant'}>
              {message.parts.map((part, index) => (
                <Part key={index} part={part} isLast={message === last} chat={chat} />
              ))}
              {message.metadata?.status === 'stopped' && <p className="note">Stopped</p>}
            </article>
          ))}
          {/* A form outlasts the request, so that a refused answer needn't be typed again. */}
          <div hidden={chat.status === 'streaming'}>
            {questions.map((question) => (
              <QuestionForm
                key={question.id}
                question={question}
                disabled={chat.busy}
                answer={(value) => chat.answer(question.id, value)}
              />
            ))}
          </div>
          {chat.busy ? (
            <p className="note">Working…</p>
          ) : (
            [...notes].map((note) => (
              <p key={note} className="note">
                {note}. You can go on chatting, and the result will appear here.
              </p>
            ))
          )}
        </div>
      </div>
      <footer>
        {chat.isOffline && <p role="status">Connecting…</p>}
        {chat.problem && <p role="alert">{chat.problem}</p>}
        {chat.canRetry && <button onClick={chat.retry}>Retry</button>}
        <Composer chat={chat} onSend={log.toEnd} />
      </footer>
    </main>
  );
}

createRoot(document.querySelector('#root')!).render(<Support />);
