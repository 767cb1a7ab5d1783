import { isConfigError } from '../core/errors.js';
import { Refusal } from '../core/http/refusal.js';
import { tryParseJson } from '../core/json.js';
import type { Job, Reconciled, ToolManager, UnknownOutcome } from '../index.js';
import { visibleJson } from '../views/visible-json.js';
import type { OutcomesView, OutcomeView } from './page/protocol.js';
import { personOf } from './staff.js';
import { firstPages, optionalText, requiredFlag, requiredText, type Visit } from './visit.js';

const SHOWN_STEPS = 100;

export async function listOutcomes(visit: Visit): Promise<OutcomesView> {
  const [shown, more] = firstPages(visit.input, await withinReach(visit));
  const outcomes = await Promise.all(shown.map((outcome) => outcomeView(visit.tools, outcome)));
  return { outcomes, more };
}

export async function settleOutcome(visit: Visit): Promise<object> {
  const { tools, staff, input } = visit;
  const [id, happened] = [requiredText(input, 'id'), requiredFlag(input, 'happened')];
  const [reason, text] = [optionalText(input, 'reason'), optionalText(input, 'result')];
  const over = new Refusal(404, 'It was already settled, or is running again.');
  const isListed = (await withinReach(visit)).some(
    (outcome) => outcome.id === id && outcome.startedAt.getTime() === input['startedAt'],
  );
  if (!isListed) throw over;

  const parsed = text === undefined ? undefined : tryParseJson(text);
  const result = parsed === undefined ? text : parsed;
  await tools
    .resolveOutcome(id, { happened, result, by: staff.principal.id, reason })
    .catch((error: unknown) => Promise.reject(isConfigError(error) ? over : error));
  return {};
}

export async function reconcile({ tools, locals }: Visit): Promise<Reconciled> {
  return tools.reconcile({ locals: await locals() });
}

async function withinReach({ tools, staff }: Visit): Promise<UnknownOutcome[]> {
  return (await tools.unknownOutcomes()).filter(({ principal }) => staff.reaches(principal));
}

async function outcomeView(tools: ToolManager, outcome: UnknownOutcome): Promise<OutcomeView> {
  const { id, tool, step, jobId, idempotencyKey } = outcome;
  // A job that is listed as a whole has its own id as its key. That job may be a child of `jobId`.
  const whole = jobId === undefined ? undefined : await tools.findJob(idempotencyKey);
  const job = whole ?? (jobId === undefined ? undefined : await tools.findJob(jobId));
  const failure = whole?.result?.success === false ? whole.result.error : undefined;
  return {
    id,
    startedAt: outcome.startedAt.getTime(),
    kind: failure ? 'partly done' : kindOf(step, whole),
    tool,
    step,
    asker: personOf(outcome.principal),
    arguments: visibleJson(outcome.args),
    idempotencyKey,
    job: job && {
      tool: job.tool,
      steps: job.steps.slice(-SHOWN_STEPS).map(({ name, status }) => ({ name, status })),
      earlierSteps: Math.max(0, job.steps.length - SHOWN_STEPS),
    },
    why: failure?.message,
  };
}

function kindOf(step: string | undefined, whole: Job | undefined): OutcomeView['kind'] {
  if (step === undefined) return 'call';
  if (!whole) return 'step';
  // A background tool's method is its job's one step, and has the job's key too.
  const [only, ...others] = whole.steps;
  const isMethod = others.length === 0 && (!only || ['unknown', 'running'].includes(only.status));
  return isMethod ? 'step' : 'changed';
}
