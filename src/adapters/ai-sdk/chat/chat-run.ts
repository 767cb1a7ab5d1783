import { isConfigError, messageOf } from '../../../core/errors.js';
import { sessionGroup } from '../../../core/scope.js';
import { warn } from '../../../core/warn.js';
import {
  RepeatedMessageError,
  type Agent,
  type AgentRun,
  type ApprovalState,
  type RunOptions,
  type StoredMessage,
} from '../../../index.js';
import { ChunkStream } from './chunk-stream.js';
import { MessageWriter } from './message-writer.js';
import {
  notLatest,
  Refusal,
  repeated,
  type Answer,
  type Continuation,
  type NewMessage,
} from './read-request.js';
import { ChatHistory, isReplyId, replyId } from './ui-messages.js';

type ChatScope = Pick<RunOptions, 'principal' | 'locals' | 'only'> & { session: string };

/** Answers one POST. No signal reaches the agent, so the run outlives its connection. */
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

  async start({ input, messageId }: NewMessage): Promise<Response> {
    const stream = await ChunkStream.open();
    const writer = new MessageWriter(stream.send, this.askUser);
    stream.send({ type: 'start', messageId: replyId(messageId) });

    // The agent refuses a message before its first event, so until then the status can still say so.
    let onStart: () => void;
    const started = new Promise<void>((resolve) => (onStart = resolve));
    const running = this.agent.run(input, {
      ...this.scope,
      messageId,
      onEvent: (event) => {
        onStart();
        writer.event(event);
      },
    });
    await Promise.race([started, running]).catch((error: unknown) => {
      stream.end();
      if (error instanceof RepeatedMessageError) throw repeated();
      const isBadInput = isConfigError(error) && error.message.startsWith('Agent.run:');
      throw isBadInput ? new Refusal(400, error.message) : error;
    });
    void this.#finish(stream, writer, replyId(messageId), running);
    return stream.response;
  }

  async continue({ messageId, answers, parts }: Continuation): Promise<Response> {
    const turn = await this.#history.latestTurn();
    const { open, late } = await this.#ownAnswers(answers, turn);
    const [reply] = (await this.#history.toUIMessages(turn)).filter(
      ({ role }) => role === 'assistant',
    );
    if (!reply || (isReplyId(messageId) && messageId !== reply.id)) throw notLatest();

    const stream = await ChunkStream.open();
    const writer = new MessageWriter(stream.send, this.askUser);
    stream.send({ type: 'start', messageId });
    writer.continueFrom(parts);
    const resume = async (): Promise<AgentRun> => {
      for (const { id, result } of late) if (result) writer.decided(id, result);
      for (const answer of open) await this.#decide(answer, writer);
      // The page may have missed steps, if its connection dropped.
      if (open.length === 0) writer.catchUp(reply.parts);
      return this.agent.resume({ ...this.scope, onEvent: (event) => writer.event(event) });
    };
    void this.#finish(stream, writer, reply.id, resume());
    return stream.response;
  }

  /** The answers that the conversation waits for, and the approvals that it has already taken in. */
  async #ownAnswers(
    answers: Answer[],
    turn: StoredMessage[],
  ): Promise<{ open: Answer[]; late: ApprovalState[] }> {
    if (answers.length === 0) return { open: [], late: [] };
    if (!this.askUser) throw new Refusal(403, "This chat's approvals aren't the user's to decide.");
    const latest = await Promise.all(turn.map((message) => this.#history.approvalsOf(message)));
    const awaited = new Set([
      ...turn.flatMap(({ approvalIds = [] }) => approvalIds),
      ...latest.flat().map(({ id }) => id),
    ]);
    const late: ApprovalState[] = [];
    for (const { id } of answers.filter((answer) => !awaited.has(answer.id))) {
      const found = await this.agent.tools.findApproval(id);
      if (!found || found.status === 'pending' || !(await this.#wasAskedHere(found)))
        throw new Refusal(403, "That approval isn't one that this chat waits for.");
      late.push(found);
    }
    return { open: answers.filter(({ id }) => awaited.has(id)), late };
  }

  /** A sub-agent asks in a session of its own, so the job at the root says whose request it is. */
  async #wasAskedHere(approval: ApprovalState): Promise<boolean> {
    const root = approval.jobId ? await this.agent.tools.findJob(approval.jobId) : approval;
    return root !== undefined && sessionGroup(root) === sessionGroup(this.scope);
  }

  async #decide({ id, approve, reason, toolCallId }: Answer, writer: MessageWriter): Promise<void> {
    const { principal, locals } = this.scope;
    const result = await this.agent.tools.decide(id, {
      approve,
      reason,
      by: principal?.id ?? 'chat user',
      locals,
      onProgress: (progress) => writer.event({ type: 'progress', progress }),
    });
    if (toolCallId === id) writer.decided(id, result);
    else writer.result(toolCallId, result);
  }

  async #finish(
    stream: ChunkStream,
    writer: MessageWriter,
    id: string,
    running: Promise<AgentRun>,
  ): Promise<void> {
    try {
      const { status, reason, output } = await running;
      // Approvals and a closing text have no event. Nor has a run that another request finished.
      const stored = await this.#history.toUIMessages(await this.#history.latestTurn());
      writer.catchUp(stored.find((message) => message.id === id)?.parts ?? []);
      writer.finish();
      const finishReason = status === 'paused' ? 'tool-calls' : 'stop';
      stream.send({ type: 'finish', finishReason, messageMetadata: { status, reason, output } });
    } catch (error) {
      // Its text may name a host, a path or a provider's account.
      warn(`createChatHandler: a run failed: ${messageOf(error)}`);
      stream.send({ type: 'error', errorText: 'The assistant failed. Try again.' });
    } finally {
      stream.end();
    }
  }
}
