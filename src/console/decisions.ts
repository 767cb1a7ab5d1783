// `decide` returns the same result to everyone who decides, so what a person is told comes from the
// request's stored state: that says whose answer counted.
import { Refusal } from '../core/http/refusal.js';
import { ownApproval } from '../core/result.js';
import { isRecord } from '../core/types.js';
import type { ApprovalState, ToolResult } from '../index.js';
import { isGone } from '../views/is-gone.js';
import { visibleJson } from '../views/visible-json.js';
import type { DecisionView, Fate, SchemaView } from './page/protocol.js';
import { optionalText, requiredFlag, requiredText, type Visit } from './visit.js';

export async function findFate(visit: Visit): Promise<Fate> {
  return fateOf(visit, await findRequest(visit));
}

/** The schema of a request's arguments, for editing them. A sub-agent's tool has none here. */
export async function findSchema(visit: Visit): Promise<SchemaView> {
  const { tool } = await findRequest(visit);
  const found = visit.tools.describeTools().find(({ name }) => name === tool);
  return { schema: found && { ...found.parameters } };
}

export async function decideRequest(visit: Visit): Promise<DecisionView> {
  const { tools, staff, input } = visit;
  const [approve, reason] = [requiredFlag(input, 'approve'), optionalText(input, 'reason')];
  const args = input['arguments'];
  if (args !== undefined && !isRecord(args) && !(typeof args === 'string' && args.trim()))
    throw new Refusal(400, 'An edit must hold all the arguments.');

  const before = await findRequest(visit);
  const may = staff.mayDo(before);
  if (may === 'look') throw new Refusal(403, 'Only its approvers can decide this request.');
  if (may === 'withdraw' && approve)
    throw new Refusal(403, 'Nobody can approve their own request.');
  if (before.status !== 'pending') return { ...(await fateOf(visit, before)), isLate: true };
  if (approve && isGone(tools, before.tool))
    throw new Refusal(409, `This server has no tool named ${before.tool}, so nothing was decided.`);

  const as = staff.principal;
  const locals = await visit.locals();
  const result = await tools.decide(before.id, { approve, reason, args, as, locals });
  const after = await findRequest(visit);
  const fate = await fateOf(visit, after);
  if (after.status === 'pending')
    return { ...fate, problem: ownApproval(result) === after.id ? undefined : problemIn(result) };
  const isVote = approve && args === undefined;
  const isCounted = after.by === as.id || (isVote && !!after.votes?.includes(as.id));
  return { ...fate, isLate: !isCounted || after.status !== (approve ? 'approved' : 'denied') };
}

/** A request that isn't this person's to see gets the same answer as one that doesn't exist. */
async function findRequest({ tools, staff, input }: Visit): Promise<ApprovalState> {
  const found = await tools.findApproval(requiredText(input, 'id'));
  if (found && staff.mayDo(found)) return found;
  throw new Refusal(404, 'There is no such request.');
}

async function fateOf(visit: Visit, request: ApprovalState): Promise<Fate> {
  const { status, votes = [], reason, result } = request;
  const by = request.by === undefined ? [] : [request.by];
  if (status === 'pending') return { status, by: votes };
  if (status !== 'approved') return { status, by, reason };

  const nextId = ownApproval(result);
  if (nextId !== undefined) {
    // An edit that needs only its editor's vote runs at once, as a new request.
    const next = await visit.tools.findApproval(nextId);
    return next && next.status !== 'pending' ? fateOf(visit, next) : { status: 'replaced', by };
  }
  const approved = { by: votes.length > 0 ? votes : by, arguments: visibleJson(request.args) };
  if (!result) return { ...approved, status: 'running' };
  if (result.success) return { ...approved, status };
  const { code, message } = result.error;
  return { ...approved, status, failure: { code, message } };
}

function problemIn(result: ToolResult): string {
  return result.success ? 'The application answered in its place.' : result.error.message;
}
