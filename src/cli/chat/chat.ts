import { messageOf } from '../../core/errors.js';
import type { Scope } from '../../core/scope.js';
import type { Agent, AgentRun, Decision, RunOptions, ToolManager } from '../../index.js';
import { askQuestion } from './ask-question.js';
import type { Input } from './input.js';
import { JobWatch } from './job-watch.js';
import type { Screen } from './screen.js';
import { TurnView } from './turn-view.js';

const FAILED = 1;
const INTERRUPTED = 130;
/** Enough messages for the results of any one step. */
const LAST_STEP = 256;
const JOB_CHANGED = Symbol('a job has changed');
const LEAVE = /^\/(exit|quit)$/i;
const YES = /^y(es)?$/i;
const EDIT = /^e(?:dit)?\s*(?<json>\{.*)/is;
const NO = /^no?(?:$|[\s,.:]+(?<reason>.*))/i;

interface Parts {
  readonly agent: Agent;
  readonly tools: ToolManager;
  readonly scope: Scope & { session: string };
  readonly screen: Screen;
  readonly input: Input;
  /** Whether the store outlives this process. */
  readonly durable: boolean;
}

/** The turns of one chat. Its methods give an exit code. */
export class Chat {
  readonly #parts: Parts;
  readonly #watch: JobWatch;
  readonly #leaving = new AbortController();
  #turn: AbortController | undefined;
  /** A piped line that came in place of a yes or a no. */
  #nextMessage: string | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#watch = new JobWatch(parts.tools);
  }

  async once(message: string): Promise<number> {
    return Math.max(await this.#answer(message), await this.#finishJobs());
  }

  async converse(): Promise<number> {
    const { agent, scope, screen, input } = this.#parts;
    let exitCode = 0;
    const state = await stateOf(agent, scope);
    if (state) exitCode = await this.#resume(state === 'ended');
    for (;;) {
      if (input.interactive) screen.line();
      const line = this.#nextMessage ?? (await this.#readMessage());
      this.#nextMessage = undefined;
      if (line === JOB_CHANGED) {
        exitCode = Math.max(exitCode, await this.#resume(true));
        continue;
      }
      const message = line?.trim();
      if (message === undefined || LEAVE.test(message))
        return Math.max(exitCode, await this.#finishJobs(!input.interactive));
      if (message) exitCode = Math.max(exitCode, await this.#answer(message));
    }
  }

  /** Ctrl-C cancels the turn, or between turns, leaves. If a turn won't stop, a second one exits. */
  interrupt(): void {
    if (this.#turn && !this.#turn.signal.aborted) return this.#turn.abort();
    this.#parts.screen.wait(undefined);
    this.#leaving.abort();
    this.#parts.input.close();
    if (this.#turn) process.exit(INTERRUPTED);
  }

  #answer(message: string): Promise<number> {
    return this.#takeTurn((options) => this.#parts.agent.run(message, options));
  }

  /** A run that `hasEnded` is shown again only if a late result makes a new one of it. */
  #resume(hasEnded: boolean): Promise<number> {
    return this.#takeTurn((options) => this.#parts.agent.resume(options), hasEnded);
  }

  async #readMessage(): Promise<string | undefined | typeof JOB_CHANGED> {
    const { screen, input } = this.#parts;
    const wait = new AbortController();
    // If the store fails, the next turn says so.
    const changed = this.#watch.changed(wait.signal).catch(() => false);
    void changed.then((has) => has && wait.abort());
    const line = await input.message(screen.paint(['cyan', '> ']), wait.signal);
    wait.abort();
    return line ?? ((await changed) ? JOB_CHANGED : undefined);
  }

  /** Stays for the late results that are about to come, and names the jobs that it leaves. */
  async #finishJobs(stays = true): Promise<number> {
    const { scope, screen, durable } = this.#parts;
    const { signal } = this.#leaving;
    let exitCode = 0;
    const names = (): string => [...new Set(this.#watch.jobs.map(({ tool }) => tool))].join(', ');
    while (stays && this.#watch.jobs.length > 0) {
      screen.wait(`Waiting for ${names()}`);
      if (!(await this.#watch.changed(signal, true))) break;
      exitCode = Math.max(exitCode, await this.#resume(true));
    }
    screen.wait(undefined);
    const advice = durable
      ? `For the result, run \`decotool chat --session ${scope.session}\` later, as the same user.`
      : 'The configuration has no `store`, so the result is lost.';
    if (names()) screen.line(['yellow', `  ! Still in progress: ${names()}. ${advice}`]);
    return exitCode;
  }

  async #takeTurn(
    start: (options: RunOptions & { session: string }) => Promise<AgentRun>,
    hasEnded = false,
  ): Promise<number> {
    const { agent, scope, screen } = this.#parts;
    const { signal } = (this.#turn = new AbortController());
    const view = new TurnView(screen);
    const options = { ...scope, signal, onEvent: view.show.bind(view) };
    try {
      screen.wait('Thinking');
      // Resuming for a job would also go on with a run that failed or was cancelled.
      this.#watch.follow(undefined);
      let run = await start(options);
      while (needsUser(run)) {
        if (!(await this.#askAbout(run, view, signal)))
          return this.#nextMessage ? 0 : this.#leaveWaiting(run);
        run = await agent.resume(options);
      }
      this.#watch.follow(run);
      if (run.status === 'paused') {
        for (const approval of run.approvals) view.showLeftToStaff(approval);
        return 0;
      }
      if (hasEnded && !view.hasAskedModel) return 0;
      if (!run.text.trim()) screen.line(['yellow', '  ! The model gave an empty reply.']);
      if (run.status === 'completed') return 0;
      screen.endSaying();
      screen.say(run.text);
      screen.line(['yellow', `  ! Escalated (${run.reason}). ${run.detail}`]);
      return FAILED;
    } catch (error) {
      screen.line(
        signal.aborted ? ['yellow', '  ! Cancelled.'] : ['red', `error: ${messageOf(error)}`],
      );
      return signal.aborted ? INTERRUPTED : FAILED;
    } finally {
      screen.wait(undefined);
      screen.endSaying();
      this.#turn = undefined;
    }
  }

  /** Gives whether every approval and question is settled. Cancelling the turn withdraws those that are left. */
  async #askAbout(
    { status, approvals: all, questions = [] }: AgentRun,
    view: TurnView,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { tools, scope } = this.#parts;
    const by = scope.principal?.id ?? 'chat';
    const approvals = all.filter(({ approvers }) => !approvers);
    for (const approval of approvals) {
      if (!signal.aborted) view.showApproval(approval);
      const answer = await this.#readDecision(signal, status === 'paused');
      if (!answer) return false;
      await view.decide(tools, approval, { ...answer, by });
    }
    for (const question of questions)
      if (!(await askQuestion(this.#parts, question, signal))) return false;
    return true;
  }

  async #readDecision(signal: AbortSignal, isPaused: boolean): Promise<Decision | undefined> {
    const { screen, input } = this.#parts;
    const prompt = screen.paint(['bold', '  Approve? '], ['dim', '[y / n / n <reason>] ']);
    while (!signal.aborted) {
      const answer = (await input.answer(prompt, signal))?.trim();
      if (signal.aborted) break;
      if (answer === undefined) return undefined;
      if (YES.test(answer)) return { approve: true };
      const refusal = NO.exec(answer);
      if (refusal) return { approve: false, reason: refusal.groups?.reason || 'The user said no.' };
      const args = EDIT.exec(answer)?.groups?.json;
      if (args) return { approve: true, args };
      if (answer && !input.interactive) {
        this.#nextMessage = answer;
        const fate = isPaused ? 'is denied' : 'still waits';
        screen.line(['yellow', `  ! The next line is not "y" or "n", so this ${fate}.`]);
        return undefined;
      }
    }
    screen.line(['red', '  ✗ Denied.']);
    return { approve: false, reason: 'The user cancelled the turn.' };
  }

  #leaveWaiting({ approvals }: AgentRun): number {
    const { scope, screen, durable } = this.#parts;
    const again = `run \`decotool chat --session ${scope.session}\` as the same user`;
    const [what, how] =
      approvals.length > 0
        ? [
            'Nobody decided, so it has not run.',
            `To decide, ${again}, or see \`decotool approvals\`.`,
          ]
        : ['Nobody answered, so it is not finished.', `To answer, ${again}.`];
    const advice = durable
      ? how
      : 'The configuration has no `store`, so the request ends here. Run `decotool chat` to be asked.';
    screen.line(['yellow', `  ! ${what} ${advice}`]);
    return FAILED;
  }
}

function needsUser({ approvals, questions }: AgentRun): boolean {
  return !!questions || approvals.some(({ approvers }) => !approvers);
}

/** Whether the session's last run is paused, or has ended and may have a late result. */
async function stateOf(
  agent: Agent,
  scope: Parts['scope'],
): Promise<'paused' | 'ended' | undefined> {
  const messages = await agent.history(scope, { limit: LAST_STEP });
  if (messages.some(({ approvalIds, questionIds, late }) => !late && (approvalIds ?? questionIds)))
    return 'paused';
  const last = messages.at(-1);
  const hasEnded = last?.role === 'assistant' && last.toolCalls.length === 0 && !last.stopped;
  return hasEnded && messages.some(({ jobId }) => jobId) ? 'ended' : undefined;
}
