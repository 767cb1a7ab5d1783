import { checkInput, settingsOf, type Agent } from './agent.js';
import { beginTurn, latestTurn, Loop } from './loop.js';
import { withConversation } from './run-context.js';
import type { AgentRun, RunOptions } from './run.js';

/**
 * Takes one step of a run, for a scheduler that may repeat a request. It gives `undefined` while
 * more steps follow. `input` is added once for each `runId`, and a run that has ended gives its
 * result again. With no `input` and an unknown `runId`, it resumes the session's last run.
 * The session defaults to `runId`.
 */
export async function runStep(
  agent: Agent,
  { input, runId }: { input?: string | undefined; runId: string },
  options: RunOptions = {},
): Promise<AgentRun | undefined> {
  if (input !== undefined) checkInput(input);
  return withConversation(settingsOf(agent), options.session ?? runId, options, async (context) => {
    const turn =
      context.conversation.turns.findLast((known) => known.runId === runId) ??
      (input === undefined ? latestTurn(context) : await beginTurn(context, input, runId));
    const loop = new Loop(context, turn);
    return (await loop.catchUp()) ?? loop.step();
  });
}
