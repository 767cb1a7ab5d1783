import { awaitedApproval, type ToolResult } from '../core/result.js';
import type { Answer, Call } from './call.js';
import { inStateOrder } from './locks.js';
import { runMiddleware } from './middleware.js';
import { refusedReplay, replay } from './replay.js';
import { runStages } from './stages.js';

/** Runs one call: its place in the queue for its state { middleware { the replay rule { the stages } } }. */
export function dispatch(call: Call, finish?: (result: ToolResult) => ToolResult): Answer {
  const { journal } = call;
  if (!journal?.replay && !journal?.approved) return inStateOrder(call, throughMiddleware);

  const { notes } = journal;
  const stages = async (passed: Call): Promise<ToolResult> => {
    const result = await (journal.replay ? replay(passed, runStages) : runStages(passed));
    return finish ? finish(result) : result;
  };
  const noted = (passed: Call): Promise<ToolResult> => {
    // However often middleware calls `next`, one approval is one run.
    const earlier = journal.approved && notes.answer;
    return (notes.answer = earlier
      ? earlier.then((result) =>
          notes.started || awaitedApproval(result) ? result : stages(passed),
        )
      : stages(passed));
  };
  return Promise.resolve(inStateOrder(call, (queued) => runMiddleware(queued, noted))).then(
    (result) => (journal.replay && !notes.answer && !result.success ? refusedReplay(call) : result),
  );
}

function throughMiddleware(call: Call): Answer {
  return runMiddleware(call, runStages);
}
