import { ConfigError } from '../core/errors.js';
import { jsonOf } from '../core/serialise.js';
import { allWaits, type Waits } from '../jobs/outcome.js';
import { askModel } from './ask-model.js';
import { abandonCalls, collectDecisions, withdrawApprovals } from './decisions.js';
import { whyEscalate } from './escalation.js';
import { answerIn } from './final-answer.js';
import { takeLateResults } from './late-results.js';
import { reviewLeftJobs } from './left-behind.js';
import { idLeftToStaff } from './left-requests.js';
import { isModelError } from './model-error.js';
import { planStep } from './prepare-step.js';
import { refusalInError, refusesContent } from './refusal.js';
import type { AgentRun } from './run.js';
import { runCalls, toolOf, writesAmong } from './run-calls.js';
import { withSource, type RunContext } from './run-context.js';
import type { RunStart } from './stored/run-mark.js';
import {
  askedSteps,
  openStep,
  resultsOf,
  usageOf,
  type Escalation,
  type Opening,
  type Reply,
  type Step,
  type Turn,
} from './turn.js';
import { finalText } from './turn-end.js';
import { openAmong, pausesRun, waitsIn, type OpenWaits } from './waits.js';
import { Window } from './window.js';
import { writtenAnswerIn } from './written-answer.js';

const SUPERSEDED =
  'The user sent a new message before anyone decided, so the request was withdrawn.';
const ESCALATED =
  'The conversation was handed over before anyone decided, so the request was withdrawn.';
export const CANCELLED = 'The run was stopped before anyone decided, so the request was withdrawn.';

/** Adds turns, after closing whatever the turn before them left open. It gives the last. */
export async function beginTurn(
  context: RunContext,
  openings: readonly Opening[],
  start?: RunStart,
): Promise<Turn> {
  const previous = context.conversation.turns.at(-1);
  if (previous) await abandonCalls(context, previous, SUPERSEDED);
  return context.conversation.addTurns(
    openings.map((opening) => withSource(context, opening)),
    start,
  );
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
  #window: Window | undefined;

  constructor(context: RunContext, turn: Turn) {
    this.#context = context;
    this.#turn = turn;
  }

  /** Goes on until the run ends or pauses. If it is cancelled, only requests for staff stay pending. */
  async finish(): Promise<AgentRun> {
    try {
      return await this.finishOrLeave();
    } catch (error) {
      const { signal, conversation } = this.#context;
      if (signal.aborted && !conversation.isLost())
        await withdrawApprovals(this.#context, this.#turn, CANCELLED);
      throw error;
    }
  }

  /** The same, for a caller that decides for itself what a cancellation means. */
  async finishOrLeave(): Promise<AgentRun> {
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
    const { conversation, emit } = context;
    const turn = this.#turn;
    if (turn !== conversation.turns.at(-1)) {
      throw new ConfigError(
        `A later message on session "${context.scope.session}" has ended this run.`,
      );
    }
    await takeLateResults(context, turn);
    const window = (this.#window ??= new Window(context, turn));
    await window.update();
    const plan = await planStep(context, turn, window);
    emit({ type: 'step', step: askedSteps(turn).length + 1 });
    let reply: Reply;
    try {
      reply = await askModel(context, turn, window, plan);
    } catch (error) {
      return this.#onModelFailure(error);
    }
    // A stop that is stored by now doesn't wait for the next poll.
    if (reply.calls.some((call) => toolOf(context, call)?.policy.effect !== 'read'))
      await context.stopWatch.check();
    await conversation.addStep(
      turn,
      reply.calls.length > 0 ? { writes: writesAmong(context, reply.calls), ...reply } : reply,
    );
    if (reply.flaw) emit({ type: 'discarded', detail: reply.flaw.detail });
    await runCalls(context, turn, false);
    return this.#outcome();
  }

  async #onModelFailure(error: unknown): Promise<AgentRun> {
    if (!isModelError(error)) throw error;
    const turn = this.#turn;
    if (error.kind === 'unavailable')
      return this.#escalate({ reason: 'model_unavailable', detail: error.message });
    if (turn.steps.length > 0 ? refusalInError(error) : !turn.appended && refusesContent(error)) {
      turn.refused = true;
      await this.#context.conversation.saveTurn(turn);
    }
    throw error;
  }

  async #outcome(): Promise<AgentRun | undefined> {
    const { escalation } = this.#turn;
    if (escalation) return this.#report({ status: 'escalated', ...escalation });
    const text = finalText(this.#turn);
    if (text !== undefined) return this.#report({ status: 'completed', text });
    const last = openStep(this.#turn);
    // A scheduler's run that a later message has ended still has its late result to bring.
    if (last?.results.some(idLeftToStaff) && this.#turn !== this.#context.conversation.turns.at(-1))
      return this.#report({ status: 'completed', text: last.reply.text });
    const ended = last && (await this.#afterCalls(last));
    if (ended) return ended;
    this.#context.signal.throwIfAborted();
    const cause = whyEscalate(this.#turn, this.#context.settings);
    return cause && this.#escalate(cause);
  }

  /** Whether a step's calls hand the run over, pause it or complete it. */
  async #afterCalls(step: Step): Promise<AgentRun | undefined> {
    const context = this.#context;
    const turn = this.#turn;
    const endedBy = (how: 'completed' | 'escalated') =>
      step.reply.calls.findIndex(
        (call, index) => step.results[index]?.success && toolOf(context, call)?.policy.ends === how,
      );

    for (let settled: string | undefined; ;) {
      const handOver = endedBy('escalated');
      if (handOver >= 0) {
        await abandonCalls(context, turn, ESCALATED);
        const detail = `The model called ${toolOf(context, step.reply.calls[handOver]!)?.spec.name}.`;
        return this.#escalate({ reason: 'tool', detail }, step.results[handOver]!.content);
      }
      if (step.results.every((result) => result && !pausesRun(context, result))) break;
      context.signal.throwIfAborted();
      const waits = allWaits(step.results.filter((one) => pausesRun(context, one)).map(waitsIn));
      const open = await openAmong(context, waits);
      if (open.isAllOpen) {
        const { approvals, questions } = open;
        return this.#report(
          { status: 'paused', text: step.reply.text },
          { approvals, questions, wakeAt: waits.wakeAt },
        );
      }
      const ids = [...waits.approvalIds!, ...waits.questionIds!].join();
      if (ids === settled) {
        const code = waits.approvalIds!.length > 0 ? 'APPROVAL_REQUIRED' : 'INPUT_REQUIRED';
        throw new ConfigError(
          `Agent: a call still gives ${code} for ${ids}, which is decided. Middleware must not cache that result.`,
        );
      }
      // Someone has decided or answered while the step's other calls ran.
      settled = ids;
      await collectDecisions(context, turn);
    }

    const { output, runtime } = context;
    const answer =
      step.reply.wantsOutput &&
      ((await writtenAnswerIn(step.reply, output, runtime.limits)) ??
        (await answerIn(step, output, runtime.limits)));
    if (answer)
      return this.#report({
        status: 'completed',
        text: JSON.stringify(jsonOf(answer.data)),
        output: answer.data,
      });
    turn.ending = step.results[endedBy('completed')]?.content;
    if (turn.ending === undefined) return undefined;
    await context.conversation.saveTurn(turn);
    return this.#report({ status: 'completed', text: turn.ending });
  }

  async #escalate(
    cause: Omit<Escalation, 'text'>,
    text = this.#context.settings.escalationMessage,
  ): Promise<AgentRun> {
    const escalation = { ...cause, text };
    this.#turn.escalation = escalation;
    await this.#context.conversation.saveTurn(this.#turn);
    return this.#report({ status: 'escalated', ...escalation });
  }

  /** `paused` is what the run itself waits for. */
  async #report(
    outcome: Pick<AgentRun, 'status' | 'text'> & Partial<AgentRun>,
    paused?: Omit<OpenWaits, 'isAllOpen'> & Pick<Waits, 'wakeAt'>,
  ): Promise<AgentRun> {
    const left = await reviewLeftJobs(this.#context);
    const open = await openAmong(this.#context, left.waits);
    const forUser = open.approvals.filter(({ approvers }) => !approvers);
    const questions = distinct(paused?.questions, open.questions);
    // A paused run hears the news only when it goes on.
    const isDue = !open.isAllOpen || (left.hasNews && !paused);
    const { wakeAt } = allWaits([paused ?? {}, left.waits, isDue ? { wakeAt: Date.now() } : {}]);
    return {
      ...outcome,
      session: this.#context.scope.session,
      results: resultsOf(this.#turn),
      approvals: distinct(paused?.approvals, forUser),
      ...(questions.length > 0 && { questions }),
      ...(left.jobs.length > 0 && { pendingJobs: left.jobs }),
      ...(wakeAt !== undefined && { wakeAt }),
      usage: usageOf(this.#turn),
    };
  }
}

function distinct<Wait extends { id: string }>(own: Wait[] = [], others: Wait[]): Wait[] {
  return [...own, ...others.filter(({ id }) => !own.some((one) => one.id === id))];
}
