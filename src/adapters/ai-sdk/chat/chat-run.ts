import { Refusal } from '../../../core/http/refusal.js';
import { setTimeout } from 'node:timers/promises';
import type { UIMessage } from 'ai';
import { isConfigError, messageOf } from '../../../core/errors.js';
import { sessionGroup } from '../../../core/scope.js';
import { isRecord } from '../../../core/types.js';
import { warn } from '../../../core/warn.js';
import {
  RepeatedMessageError,
  RunStoppedError,
  type Agent,
  type AgentEvent,
  type AgentRun,
  type ApprovalState,
  type RunOptions,
} from '../../../index.js';
import { LISTS } from './chat-waits.js';
import { ChunkStream } from './chunk-stream.js';
import { MessageWriter } from './message-writer.js';
import type { Answer, Continuation, NewMessage } from './read-request.js';
import { answerRefused, notLatest, repeated } from './refusal.js';
import { ChatHistory, isReplyId, replyId } from './ui-messages.js';

type ChatScope = Pick<RunOptions, 'principal' | 'locals' | 'only'> & { session: string };

type Ending = Pick<AgentRun, 'reason' | 'output'> & { status: AgentRun['status'] | 'stopped' };

const LOOK_MS = 500;

/** Answers one POST. The run outlives its connection: only a stop ends it early. */
export class ChatRun {
  readonly #history: ChatHistory;

  constructor(
    private readonly agent: Agent,
    private readonly scope: ChatScope,
    private readonly askUser: boolean,
  ) {
    const { session, principal } = scope;
    this.#history = new ChatHistory(agent, { session, principal }, askUser);
  }

  async start(message: NewMessage): Promise<Response> {
    const { input, messageId, regenerate } = message;
    if (regenerate && !(await this.#isLatest(message))) throw notLatest();
    const stream = await ChunkStream.open();
    const writer = new MessageWriter(stream.send, this.askUser);
    stream.send({ type: 'start', messageId: replyId(messageId) });

    // The agent refuses a message before its first event, so until then the status can still say so.
    let onStart: () => void;
    const started = new Promise<void>((resolve) => (onStart = resolve));
    const running = this.agent
      .run(input, {
        ...this.scope,
        messageId,
        regenerate,
        stoppable: true,
        onEvent: (event) => {
          onStart();
          writer.event(event);
        },
      })
      .catch(asStopped);
    await Promise.race([started, running]).catch((error: unknown) => {
      stream.end();
      if (error instanceof RepeatedMessageError) {
        if (!regenerate) throw repeated();
        throw new Refusal(409, `${error.message} Load the chat again, and send a new message.`);
      }
      const isBadInput = isConfigError(error) && error.message.startsWith('Agent.run:');
      throw isBadInput ? new Refusal(400, error.message) : error;
    });
    void this.#finish(stream, writer, replyId(messageId), running);
    return stream.response;
  }

  async continue(posted: Continuation): Promise<Response> {
    const { messageId, answers, questionAnswer, parts, metadata } = posted;
    const { open, late } = await this.#ownAnswers(answers);
    const replies = (await this.#history.latest()).filter(({ role }) => role === 'assistant');
    const reply = replies.find(({ id }) => id === messageId) ?? replies[0];
    if (!reply || (isReplyId(messageId) && messageId !== reply.id)) throw notLatest();
    if (questionAnswer) await this.#answer(questionAnswer.id, questionAnswer.value);

    const stream = await ChunkStream.open();
    const writer = new MessageWriter(stream.send, this.askUser);
    stream.send({ type: 'start', messageId });
    writer.continueFrom(parts, reply.parts);
    // Before a run that a late result begins, another may have added steps. So that one is sent from the store.
    let streams: boolean | undefined;
    const onEvent = (event: AgentEvent): void => {
      if ((streams ??= !('late' in event))) writer.event(event);
    };
    let hasEnded = false;
    // Another request may hold the run. Until this one has events of its own, the store tells how far that has got.
    const follow = async (): Promise<void> => {
      for (;;) {
        await setTimeout(LOOK_MS, undefined, { ref: false });
        const stored = streams || hasEnded ? undefined : await this.#reply(reply.id);
        if (!stored || streams || hasEnded) return;
        writer.catchUp(stored.parts);
      }
    };
    const resume = async (): Promise<AgentRun> => {
      for (const { id, result } of late) if (result) writer.decided(id, result);
      if (open.length > 0) await this.#decideAll(open, writer);
      // The page may have missed steps, if its connection dropped.
      if (open.length === 0)
        writer.catchUp((questionAnswer ? await this.#reply(reply.id) : reply)?.parts ?? []);
      // If a look fails, the page still gets all at the end.
      follow().catch(() => {});
      return this.agent
        .resume({ ...this.scope, stoppable: true, onEvent })
        .finally(() => (hasEnded = true));
    };
    void this.#finish(stream, writer, reply.id, resume().catch(asStopped), metadata);
    return stream.response;
  }

  /**
   * Whether a message is the chat's last, or was lost on its way here and comes next. Any other may
   * be an earlier one, which `run` would take for new if it was stored without a `messageId`.
   */
  async #isLatest({ messageId, follows }: NewMessage): Promise<boolean> {
    const [first] = await this.#history.latestTurn();
    if (!first || first.messageId === messageId) return true;
    const ids = (await this.#history.latest()).map(({ id }) => id);
    return !ids.includes(messageId) && ids.some((id) => id === follows);
  }

  async #reply(id: string): Promise<UIMessage | undefined> {
    return (await this.#history.latest()).find((message) => message.id === id);
  }

  async #answer(id: string, value: unknown): Promise<void> {
    const { session, principal, locals } = this.scope;
    const result = await this.agent.tools.answer(id, value, { session, principal, locals });
    if (!result.success) throw answerRefused(result.error);
  }

  /** The answers that the conversation waits for, and the approvals that it has already taken in. */
  async #ownAnswers(answers: Answer[]): Promise<{ open: Answer[]; late: ApprovalState[] }> {
    if (answers.length === 0) return { open: [], late: [] };
    if (!this.askUser) throw new Refusal(403, "This chat's approvals aren't the user's to decide.");
    const turn = await this.#history.latestTurn();
    const latest = await Promise.all(turn.map((message) => this.#history.approvalsOf(message)));
    const awaited = new Set([
      ...turn.flatMap(({ approvalIds = [] }) => approvalIds),
      ...latest.flat().map(({ id }) => id),
    ]);
    const late: ApprovalState[] = [];
    for (const { id } of answers) {
      const found = await this.agent.tools.findApproval(id);
      if (found?.approvers) throw new Refusal(403, 'Only staff can decide that approval.');
      if (awaited.has(id)) continue;
      if (found?.status === 'pending' && (await this.#isOfPendingJob(found))) awaited.add(id);
      else if (found && found.status !== 'pending' && (await this.#wasAskedHere(found)))
        late.push(found);
      else throw new Refusal(403, "That approval isn't one that this chat waits for.");
    }
    return { open: answers.filter(({ id }) => awaited.has(id)), late };
  }

  async #isOfPendingJob({ jobId }: ApprovalState): Promise<boolean> {
    return (await this.agent.pendingJobs(this.scope)).some(({ id }) => id === jobId);
  }

  /** A sub-agent asks in a session of its own, so the job at the root says whose request it is. */
  async #wasAskedHere(approval: ApprovalState): Promise<boolean> {
    const root = approval.jobId ? await this.agent.tools.findJob(approval.jobId) : approval;
    return root !== undefined && sessionGroup(root) === sessionGroup(this.scope);
  }

  /** An approved call runs outside the agent's run, so a stop must be passed on to it. */
  async #decideAll(answers: Answer[], writer: MessageWriter): Promise<void> {
    const left = [...answers];
    const decideLeft = async (signal?: AbortSignal): Promise<void> => {
      for (; left[0]; left.shift()) {
        signal?.throwIfAborted();
        await this.#decide(left[0], writer, signal);
      }
    };
    await this.agent.untilStopped(this.scope, decideLeft).catch(asStopped);
    if (left.length === 0) return;
    // Once the stopped run has ended, its requests are withdrawn, so an answer gets their denial.
    // Only a request that a job's undo made is still the user's to decide.
    await this.agent.resume(this.scope).catch(asStopped);
    await decideLeft();
  }

  async #decide(
    { id, approve, reason, toolCallId }: Answer,
    writer: MessageWriter,
    signal: AbortSignal | undefined,
  ): Promise<void> {
    const { principal, locals } = this.scope;
    const result = await this.agent.tools.decide(id, {
      approve,
      reason,
      by: principal?.id ?? 'chat user',
      locals,
      signal,
      onProgress: (progress) => writer.event({ type: 'progress', progress }),
    });
    if (toolCallId === id) writer.decided(id, result);
    else writer.result(toolCallId, result);
  }

  async #finish(
    stream: ChunkStream,
    writer: MessageWriter,
    id: string,
    running: Promise<Ending>,
    onPage?: unknown,
  ): Promise<void> {
    try {
      const { status, reason, output } = await running;
      // Approvals and a closing text have no event. Nor has a run that another request finished.
      const stored = await this.#reply(id);
      writer.catchUp(stored?.parts ?? []);
      writer.finish();
      const messageMetadata = { status, reason, output, ...listsFor(stored?.metadata, onPage) };
      const finishReason = status === 'paused' ? 'tool-calls' : 'stop';
      stream.send({ type: 'finish', finishReason, messageMetadata });
    } catch (error) {
      // Its text may name a host, a path or a provider's account.
      warn(`createChatHandler: a run failed: ${messageOf(error)}`);
      stream.send({ type: 'error', errorText: 'The assistant failed. Try again.' });
    } finally {
      stream.end();
    }
  }
}

/** useChat merges metadata, so a list that the page has must be emptied. */
function listsFor(stored: unknown, onPage: unknown): object {
  const listIn = (metadata: unknown, key: string): unknown =>
    isRecord(metadata) ? metadata[key] : undefined;
  return Object.fromEntries(
    LISTS.map((key) => [key, listIn(stored, key) ?? (listIn(onPage, key) ? [] : undefined)]),
  );
}

function asStopped(error: unknown): Ending {
  if (error instanceof RunStoppedError) return { status: 'stopped' };
  throw error;
}
