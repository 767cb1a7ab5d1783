import { settingsOf, type Agent } from './agent.js';
import { withCurrentUser } from './current-user.js';
import { abandonCalls } from './decisions.js';
import { readInput } from './input.js';
import { beginLateTurn } from './late-results.js';
import { advanceLeftJobs } from './left-behind.js';
import { beginTurn, CANCELLED, latestTurn, Loop } from './loop.js';
import { observerOf } from './observer.js';
import type { AgentRun, RunOptions } from './run.js';
import { withConversation } from './run-context.js';
import { refuseIfStopped } from './stop.js';

/**
 * Takes one step of a run, for a scheduler that may repeat a request. It gives `undefined` while
 * more steps follow. `input` is added once for each `runId`, and a run that has ended gives its
 * result again. With no `input` and an unknown `runId`, it resumes the session's last run.
 * The session defaults to `runId`. A cancelled step may be tried again, so its approvals stay.
 *
 * Each step takes the jobs that are due further. Once a run has ended, its late results need a new
 * `runId` and no `input`. If there are none yet, that gives the last run again, whoever started it.
 * `stepper-waits.ts` has what a scheduler needs between steps.
 */
export async function runStep(
  agent: Agent,
  { input, runId }: { input?: unknown; runId: string },
  options: RunOptions = {},
): Promise<AgentRun | undefined> {
  const settings = settingsOf(agent);
  const opening =
    input === undefined ? undefined : readInput(input, settings.mediaBytes, 'Agent.run');
  const take = (given: RunOptions) =>
    withConversation(settings, options.session ?? runId, given, async (context) => {
      const known = await context.conversation.findTurn('runId', runId);
      if (known) await advanceLeftJobs(context);
      const turn =
        known ??
        (opening
          ? await beginTurn(context, [{ ...opening, runId }])
          : ((await beginLateTurn(context, runId)) ?? latestTurn(context)));
      // A `resume` may have taken the run up between two steps, and been stopped.
      await refuseIfStopped(context, turn);
      const loop = new Loop(context, turn);
      return (await loop.catchUp()) ?? loop.step();
    });
  const observer = observerOf(settings);
  const current = await withCurrentUser(settings, options);
  return observer ? observer.step(runId, current, take) : take(current);
}

/** Withdraws the approvals of a run that its scheduler won't take further. */
export function abandonRun(agent: Agent, runId: string, options: RunOptions = {}): Promise<void> {
  return withConversation(settingsOf(agent), options.session ?? runId, options, async (context) => {
    const turn = context.conversation.turns.at(-1);
    if (turn?.runId === runId) await abandonCalls(context, turn, CANCELLED);
  });
}
