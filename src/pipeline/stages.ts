// The path of a call. Start here: each stage is a file in this folder, and runs inside those above it.
//
// Before the stages, batch.ts reads the model's calls, find-tool.ts finds each one's tool, and
// middleware.ts runs the user's middleware around everything below.
import type { RegisteredTool } from '../catalogue/registry.js';
import {
  askApproval,
  keepApprovedArguments,
  reviewPreview,
  stopBeforeRunning,
} from './approval.js';
import { runAttempt } from './attempt.js';
import { authorize } from './authorize.js';
import type { Answer, Call, Stage } from './call.js';
import { runCheck } from './check.js';
import { commit } from './commit.js';
import { unknownTool } from './find-tool.js';
import { takeLocks } from './locks.js';
import { consultKey, consultKeyIfQueued, findKey } from './once.js';
import { parseArguments } from './parse.js';
import { reserve } from './reserve.js';
import { cancelled } from './results.js';
import { retry } from './retry.js';
import { checkRoles } from './roles.js';
import { catchFailures } from './stop.js';

/** The stages that a tool uses, in order. `decided` is for a call that `decide` runs. */
function stagesFor({ policy, spec }: RegisteredTool, decided: boolean): Stage[] {
  const { roles, once, check, approval, lock, budgets } = policy;
  const locks = spec.state || lock || once;
  const reserves = once || budgets.length > 0 || decided;
  const asks = approval && !decided;

  const stages: (Stage | false | undefined)[] = [
    roles && checkRoles,
    parseArguments,
    !!(locks || reserves || asks || check || spec.authorize) && catchFailures,
    decided && keepApprovedArguments,
    spec.authorize && authorize,

    // No lock is held here, so nothing waits on a check or on a person.
    once && findKey,
    once && (asks || check ? consultKey : spec.state && consultKeyIfQueued),
    check && !!(asks || locks || decided) && runCheck,
    asks && askApproval,

    // The locks on the state, the `lock` key and the `once` key are held from here on.
    !!(locks || reserves) && takeLocks,
    once && consultKey,
    check && !!(locks || !asks) && runCheck,
    !!(decided || (asks && check && locks)) && reviewPreview,
    reserves && reserve,
    !!(locks || reserves) && commit,
    policy.retry && retry,
  ];
  return stages.filter((stage) => !!stage);
}

/** The stages of a call made with `askOnly`: those that take no lock. */
function askingStages({ policy, spec }: RegisteredTool): Stage[] {
  const { roles, once, check, approval } = policy;
  const stages = [
    roles && checkRoles,
    parseArguments,
    catchFailures,
    spec.authorize && authorize,
    once && findKey,
    once && consultKey,
    check && runCheck,
    approval && askApproval,
    stopBeforeRunning,
  ];
  return stages.filter((stage) => !!stage);
}

type Pipeline = (call: Call) => Answer;

const plain = new WeakMap<RegisteredTool, Pipeline>();
const forDecisions = new WeakMap<RegisteredTool, Pipeline>();

/** Takes one call from its tool to its result. It never throws or rejects. */
export function runStages(call: Call): Answer {
  const { tool } = call;
  if (call.signal?.aborted) return cancelled(call);
  if (!tool) return unknownTool(call);
  if (call.batch.options.askOnly) return compose(askingStages(tool))(call);
  const decided = call.journal?.approved !== undefined;
  const composed = decided ? forDecisions : plain;
  let pipeline = composed.get(tool);
  if (!pipeline) composed.set(tool, (pipeline = compose(stagesFor(tool, decided))));
  return pipeline(call);
}

/** At the centre is one attempt: timeout { fresh state → around { the method } }. */
function compose(stages: readonly Stage[]): Pipeline {
  return stages.reduceRight<Parameters<Stage>[1]>(
    (next, stage) => (call) => stage(call, next),
    runAttempt,
  ) as Pipeline;
}
