import { messageOf } from '../../core/errors.js';
import type { Scope } from '../../core/scope.js';
import type { Agent, AgentRun, Decision, RunOptions, ToolManager } from '../../index.js';
import type { Input } from './input.js';
import type { Screen } from './screen.js';
import { TurnView } from './turn-view.js';

const FAILED = 1;
const INTERRUPTED = 130;
/** Enough messages for the results of any one step. */
const LAST_STEP = 256;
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
  #turn: AbortController | undefined;
  /** A piped line that came in place of a yes or a no. */
  #nextMessage: string | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  once(message: string): Promise<number> {
    return this.#takeTurn((options) => this.#parts.agent.run(message, options));
  }

  async converse(): Promise<number> {
    const { agent, scope, screen, input } = this.#parts;
    let exitCode = 0;
    if (await isWaiting(agent, scope))
      exitCode = await this.#takeTurn((options) => agent.resume(options));
    for (;;) {
      if (input.interactive) screen.line();
      const line = this.#nextMessage ?? (await input.message(screen.paint(['cyan', '> '])));
      const message = line?.trim();
      this.#nextMessage = undefined;
      if (message === undefined || LEAVE.test(message)) return exitCode;
      if (message) exitCode = Math.max(exitCode, await this.once(message));
    }
  }

  /** Ctrl-C cancels the turn, or between turns, leaves. If a turn won't stop, a second one exits. */
  interrupt(): void {
    if (this.#turn && !this.#turn.signal.aborted) return this.#turn.abort();
    this.#parts.screen.wait(undefined);
    this.#parts.input.close();
    if (this.#turn) process.exit(INTERRUPTED);
  }

  async #takeTurn(
    start: (options: RunOptions & { session: string }) => Promise<AgentRun>,
  ): Promise<number> {
    const { agent, scope, screen } = this.#parts;
    const { signal } = (this.#turn = new AbortController());
    const view = new TurnView(screen);
    const options = { ...scope, signal, onEvent: view.show.bind(view) };
    try {
      screen.wait('Thinking');
      let run = await start(options);
      while (run.status === 'paused') {
        if (!(await this.#askAbout(run, view, signal)))
          return this.#nextMessage ? 0 : this.#leaveWaiting();
        run = await agent.resume(options);
      }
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

  /** Gives whether every approval got a decision. Cancelling the turn denies those that are left. */
  async #askAbout({ approvals }: AgentRun, view: TurnView, signal: AbortSignal): Promise<boolean> {
    const { tools, scope } = this.#parts;
    const by = scope.principal?.id ?? 'chat';
    for (const approval of approvals) {
      if (!signal.aborted) view.showApproval(approval);
      const answer = await this.#readDecision(signal);
      if (!answer) return false;
      await view.decide(tools, approval, { ...answer, by });
    }
    return approvals.length > 0;
  }

  async #readDecision(signal: AbortSignal): Promise<Decision | undefined> {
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
        screen.line(['yellow', '  ! The next line is not "y" or "n", so this is denied.']);
        return undefined;
      }
    }
    screen.line(['red', '  ✗ Denied.']);
    return { approve: false, reason: 'The user cancelled the turn.' };
  }

  #leaveWaiting(): number {
    const { scope, screen, durable } = this.#parts;
    const advice = durable
      ? `To decide, run \`decotool chat --session ${scope.session}\` as the same user, or see \`decotool approvals\`.`
      : 'The configuration has no `store`, so the request ends here. Run `decotool chat` to be asked.';
    screen.line(['yellow', `  ! Nobody decided, so it has not run. ${advice}`]);
    return FAILED;
  }
}

/** Whether the session's last run paused, and hasn't been resumed past that. */
async function isWaiting(agent: Agent, scope: Parts['scope']): Promise<boolean> {
  const messages = await agent.history(scope, { limit: LAST_STEP });
  return messages.some(({ approvalIds }) => approvalIds);
}
