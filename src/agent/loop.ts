import { ConfigError } from '../core/errors.js';
import { awaitedApproval } from '../core/result.js';
import { askModel } from './ask-model.js';
import { whyEscalate } from './escalation.js';
import { History } from './history.js';
import { isModelError } from './model-error.js';
import type { AgentRun } from './run.js';
import type { RunContext } from './run-context.js';
import { abandonCalls, collectDecisions, runCalls, writesAmong } from './settle-calls.js';
import { resultsOf, usageOf, type Escalation, type Reply, type Turn } from './turn.js';

/** The statuses with which a provider refuses what a request holds, rather than who sent it. */
const REFUSED_CONTENT = [400, 413, 422];

/** Adds the user's message, after closing whatever the turn before it left open. */
export async function beginTurn(context: RunContext, input: string, runId?: string): Promise<Turn> {
  const previous = context.conversation.turns.at(-1);
  if (previous) await abandonCalls(context, previous);
  return context.conversation.addTurn(input, runId);
}

export function latestTurn({ conversation, scope }: RunContext): Turn {
  const turn = conversation.turns.at(-1);
  if (turn) return turn;
  throw new ConfigError(
    `Agent.resume: session "${scope.session}" has no conversation. ` +
      'Pass the same `session` and `principal` that the run had.',
  );
}

/** Takes a turn forward. All that it knows is in the turn, so any process can pick one up. */
export class Loop {
  readonly #context: RunContext;
  readonly #turn: Turn;
  #history: History | undefined;

  constructor(context: RunContext, turn: Turn) {
    this.#context = context;
    this.#turn = turn;
  }

  async finish(): Promise<AgentRun> {
    let run = await this.catchUp();
    while (!run) run = await this.step();
    return run;
  }

  /** Takes in what a crash or a pause left open. Gives the run if it needs no further step. */
  async catchUp(): Promise<AgentRun | undefined> {
    await runCalls(this.#context, this.#turn, true);
    await collectDecisions(this.#context, this.#turn);
    return this.#outcome();
  }

  /** Makes one request and runs its calls. Gives the run if that ended or paused it. */
  async step(): Promise<AgentRun | undefined> {
    const context = this.#context;
    const { conversation, settings, emit } = context;
    const turn = this.#turn;
    if (turn !== conversation.turns.at(-1)) {
      throw new ConfigError(
        `A later message on session "${context.scope.session}" has ended this run.`,
      );
    }
    this.#history ??= new History(conversation.turns, turn, settings.historyChars);
    emit({ type: 'step', step: turn.steps.length + 1 });
    let reply: Reply;
    try {
      reply = await askModel(context, this.#history.messages());
    } catch (error) {
      return this.#onModelFailure(error);
    }
    await conversation.addStep(
      turn,
      reply.calls.length > 0 ? { ...reply, writes: writesAmong(context, reply.calls) } : reply,
    );
    if (reply.flaw) emit({ type: 'discarded', detail: reply.flaw.detail });
    await runCalls(context, turn, false);
    return this.#outcome();
  }

  async #onModelFailure(error: unknown): Promise<AgentRun> {
    if (!isModelError(error)) throw error;
    if (error.kind === 'unavailable') {
      return this.#escalate({ reason: 'model_unavailable', detail: error.message });
    }
    if (this.#turn.steps.length === 0 && REFUSED_CONTENT.includes(error.status ?? 0)) {
      this.#turn.refused = true;
      await this.#context.conversation.saveTurn(this.#turn);
    }
    throw error;
  }

  async #outcome(): Promise<AgentRun | undefined> {
    const { steps, escalation } = this.#turn;
    if (escalation) return this.#report({ status: 'escalated', ...escalation });
    const last = steps.at(-1);
    if (last && !last.reply.flaw && last.reply.calls.length === 0) {
      return this.#report({ status: 'completed', text: last.reply.text });
    }
    this.#context.signal.throwIfAborted();
    if (last?.results.some(awaitedApproval)) {
      const { settings, scope } = this.#context;
      const pending = await settings.tools.pendingApprovals(scope);
      // Someone may have decided while the step's other calls ran.
      await collectDecisions(this.#context, this.#turn);
      const awaited = new Set(last.results.map(awaitedApproval));
      const approvals = pending.filter(({ id }) => awaited.has(id));
      if (last.results.some(awaitedApproval)) {
        return this.#report({ status: 'paused', text: last.reply.text, approvals });
      }
    }
    const cause = whyEscalate(steps, this.#context.settings.maxSteps);
    return cause && this.#escalate(cause);
  }

  async #escalate(cause: Omit<Escalation, 'text'>): Promise<AgentRun> {
    const escalation = { ...cause, text: this.#context.settings.escalationMessage };
    this.#turn.escalation = escalation;
    await this.#context.conversation.saveTurn(this.#turn);
    return this.#report({ status: 'escalated', ...escalation });
  }

  #report(outcome: Pick<AgentRun, 'status' | 'text'> & Partial<AgentRun>): AgentRun {
    return {
      ...outcome,
      session: this.#context.scope.session,
      results: resultsOf(this.#turn),
      approvals: outcome.approvals ?? [],
      usage: usageOf(this.#turn),
    };
  }
}
