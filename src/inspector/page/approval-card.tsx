import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { focusSoon } from '../../ui/keyboard.js';
import { useMemory } from '../../ui/memory.js';
import { Button } from '../../ui/parts.js';
import { RequestFacts } from '../../ui/request-facts.js';
import { useApprover } from './approver.js';
import { ended, start } from './calls.js';
import type { ApprovalView } from './protocol.js';
import { type CardProps, keptHeight } from './steady-list.js';

/** One request for approval. Once it is answered it keeps its size, so that no other takes its place. */
export function ApprovalCard(props: CardProps & { request: ApprovalView }): VNode {
  const { request, about, isPending, isPaused } = props;
  const [as, approverFields] = useApprover(request, isPending);
  const { id, tool, arguments: asked } = request;
  const card = useRef<HTMLDivElement>(null);
  const [reason, setReason] = useMemory(`reason ${id}`, '');
  const [edit, setEdit] = useMemory(`edit ${id}`, asked);
  const [isEditing, setEditing] = useMemory(`editing ${id}`, false);
  const [answer, setAnswer] = useState<string>();
  const ending = answer ?? (isPending ? undefined : 'no longer pending');
  const isOver = ending !== undefined;

  async function send(approve: boolean): Promise<void> {
    // The button is about to go, and the focus must not go with it.
    card.current?.focus({ preventScroll: true });
    setAnswer(approve ? 'running…' : 'denying…');
    const isEdited = approve && isEditing && edit !== asked;
    const sent = { id, approve, reason, as, arguments: isEdited ? edit : undefined };
    const started = await start('decide', sent);
    const decision = started === undefined ? undefined : (await ended(started)).decision;
    setAnswer(decision === 'still pending' || decision === 'voted' ? undefined : decision);
  }
  function toggleEdit(): void {
    setEditing(!isEditing);
    focusSoon(() => card.current?.querySelector('textarea'));
  }
  const editor = isEditing && (
    <textarea
      class="mono"
      rows={Math.min(asked.split('\n').length, 8)}
      spellcheck={false}
      aria-label="Edited arguments"
      data-key={`edit ${id}`}
      disabled={isOver}
      value={edit}
      onInput={(event) => setEdit(event.currentTarget.value)}
    />
  );
  return (
    <div
      ref={card}
      class={isOver ? 'card answered' : 'card'}
      style={keptHeight(card, isOver)}
      role="group"
      aria-label={`Approval of ${tool}`}
      tabIndex={-1}
    >
      <div class="row">
        <h2>
          <span class="mono">{tool}</span>
          <span class="needs"> needs approval</span>
        </h2>
        {about}
      </div>
      <RequestFacts request={request} editor={editor} />
      {request.approvers && <Votes {...request.approvers} />}
      {isEditing && (
        <p class="note wait">An edit is validated and checked again. It never waives a budget.</p>
      )}
      {approverFields}
      <div class="row answer">
        <input
          placeholder="Reason (optional)"
          aria-label="Reason"
          data-key={`reason ${id}`}
          disabled={isOver}
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
        {isOver ? (
          <strong>{ending}</strong>
        ) : (
          <div class="row">
            <Button data-acts aria-disabled={isPaused} onClick={() => send(false)}>
              Deny
            </Button>
            <Button
              class="primary"
              data-acts
              aria-disabled={isPaused}
              disabled={request.toolIsGone}
              onClick={() => send(true)}
            >
              Approve
            </Button>
            <Button class="quiet" onClick={toggleEdit}>
              {isEditing ? 'Undo' : 'Edit'}
            </Button>
          </div>
        )}
      </div>
    </div>
  );
}

function Votes({ roles, count, votes }: NonNullable<ApprovalView['approvers']>): VNode {
  return (
    <p class="row" role="group" aria-label="Votes">
      <span class="badge wait">
        {votes.length} of {count} approved
      </span>
      <span class="muted">
        {votes.length > 0 && `By ${votes.join(', ')}. `}
        Approvers need the role {roles.join(' or ')}.
      </span>
    </p>
  );
}
