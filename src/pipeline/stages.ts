// The path of a call. Start here: each stage is a file in this folder, and runs inside those above it.
//
// Before the stages, batch.ts reads the model's calls, find-tool.ts finds each one's tool, and
// dispatch.ts runs the user's middleware around everything below.
import { isWrite, type RegisteredTool } from '../catalogue/policy.js';
import { ruleAfterUntrusted } from '../core/may-ask.js';
import {
  askApproval,
  keepApprovedArguments,
  refuseDenied,
  reviewPreview,
  stopBeforeRunning,
  stopOverBudget,
} from './approval.js';
import { runAttempt } from './attempt.js';
import { authorize } from './authorize.js';
import { startInBackground } from './background.js';
import type { Answer, Call, Next, Stage } from './call.js';
import { runCheck } from './check.js';
import { commit } from './commit.js';
import { runDelegated } from './delegate.js';
import { holdDisabledJob, refuseDisabled, refuseUnderDisabled } from './disabled.js';
import { unknownTool } from './find-tool.js';
import { firstPassOnly, openJob, readmit } from './job.js';
import { adoptWork, joinJob } from './join.js';
import { takeLocks } from './locks.js';
import { isGuarded } from './marks.js';
import { consultKey, consultKeyIfQueued, findKey, refuseHeldKey } from './once.js';
import { awaitTurn, takeTurn } from './order.js';
import { parseArguments } from './parse.js';
import { reserve } from './reserve.js';
import { cancelled, refused } from './results.js';
import { retry } from './retry.js';
import { checkRoles } from './roles.js';
import { catchFailures } from './stop.js';
import { isAudited } from './topic.js';
import { guardCall, markFromReceipt, markSource } from './untrusted.js';

/**
 * Why a call is in the pipeline. It is new, or new and must keep its place in a reply, or a job's child,
 * or made with `askOnly`, or approved by a person.
 */
type Occasion = 'new' | 'ordered' | 'child' | 'asking' | 'decided' | 'decided child';

/** The one list. A call goes through the stages that its tool and its occasion need. */
function stagesFor(
  tool: RegisteredTool,
  occasion: Occasion,
  hasGuard: boolean,
  isLogged: boolean,
): Stage[] {
  const { policy, spec, job } = tool;
  const { roles, check, approval, lock, budgets } = policy;
  const asking = occasion === 'asking';
  const decided = occasion === 'decided' || occasion === 'decided child';
  const child = occasion === 'child' || occasion === 'decided child';
  const once = !!policy.once || (child && isWrite(tool));
  const ordered = occasion === 'ordered' && !!(spec.state ?? lock);
  const locks = spec.state || lock || once || job;
  const reserves = once || budgets.length > 0 || decided || job || child || isLogged;
  const guards = hasGuard && !decided && ruleAfterUntrusted(tool) !== 'allow';
  const asks = (approval && !decided) || asking || guards;
  // A job's own policies apply once, before it starts.
  const first = job ? firstPassOnly : (stage: Stage): Stage => stage;

  const stages: (Stage | false | undefined)[] = [
    !!(locks || reserves || asks || check || spec.authorize || policy.source) && catchFailures,
    job && first(joinJob),
    roles && first(checkRoles),
    first(refuseDisabled),
    decided && first(refuseUnderDisabled),
    first(parseArguments),
    job && first(joinJob),
    job && readmit,
    job && holdDisabledJob,
    job === 'delegated' && first(adoptWork),
    decided && first(keepApprovedArguments),
    spec.authorize && first(authorize),
    !!(approval || budgets.length > 0 || job || guards) && first(refuseDenied),
    guards && first(guardCall),

    // No lock is held here, so nothing waits on a check or on a person.
    once && first(findKey),
    hasGuard && (job ?? policy.source) && policy.once && first(markFromReceipt),
    once && job === 'durable' && first(refuseHeldKey),
    once && (asks || check ? first(consultKey) : spec.state && consultKeyIfQueued),
    policy.source && check && markSource,
    check && !!(asks || locks || decided) && first(runCheck),
    ordered && takeTurn,
    asks && first(askApproval),
    ordered && first(awaitTurn),
    asking && stopBeforeRunning,

    // The locks on the job, the state, the `lock` key and the `once` key are held from here on.
    job && first(openJob),
    !!(locks || reserves) && takeLocks,
    !!locks && first(refuseDisabled),
    once && first(consultKey),
    check && !!(locks || !asks) && first(runCheck),
    !!(decided || (asks && check && locks)) && first(reviewPreview),
    policy.source && !check && budgets.length > 0 && first(stopOverBudget),
    policy.source && !check && markSource,
    !!reserves && first(reserve),
    policy.background && startInBackground,
    job === 'durable' && runDurable,
    job === 'delegated' && runDelegated,
    !job && !!(locks || reserves) && commit,
    !policy.durable && policy.retry && retry,
  ];
  return stages.filter((stage) => !!stage);
}

const runDurable: Stage = (call, next) => call.batch.runtime.runDurable(call, next);

type Pipeline = (call: Call) => Answer;

const newCache = (): Record<Occasion, WeakMap<RegisteredTool, Pipeline>> => ({
  new: new WeakMap(),
  ordered: new WeakMap(),
  child: new WeakMap(),
  asking: new WeakMap(),
  decided: new WeakMap(),
  'decided child': new WeakMap(),
});
/** With neither the guard nor the audit log, with each alone, and with both. */
const caches = Array.from({ length: 4 }, newCache);

/** Takes one call from its tool to its outcome. It never throws or rejects. */
export function runStages(call: Call): Answer {
  const { tool } = call;
  if (call.signal?.aborted) return refused(call, cancelled(call));
  if (!tool) return refused(call, unknownTool(call));
  const occasion = occasionOf(call);
  const hasGuard = isGuarded(call.batch);
  const isLogged = isAudited(call);
  const pipelines = caches[(hasGuard ? 1 : 0) + (isLogged ? 2 : 0)]![occasion];
  let pipeline = pipelines.get(tool);
  if (!pipeline)
    pipelines.set(tool, (pipeline = compose(stagesFor(tool, occasion, hasGuard, isLogged))));
  return pipeline(call);
}

function occasionOf({ batch, parent }: Call): Occasion {
  if (batch.options.askOnly) return 'asking';
  if (parent?.kind === 'approval') return batch.lineage?.step ? 'decided child' : 'decided';
  if (parent?.kind === 'step') return 'child';
  return batch.turns ? 'ordered' : 'new';
}

/** At the centre is one attempt: timeout { fresh state → around { the method } }. */
function compose(stages: readonly Stage[]): Pipeline {
  return stages.reduceRight<Next>(
    (next, stage) => (call) => stage(call, next),
    runAttempt,
  ) as Pipeline;
}
