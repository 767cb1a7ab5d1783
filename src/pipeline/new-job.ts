import { grantOf } from '../effects/approval-records.js';
import type { Charged } from '../effects/ledger.js';
import { encodeValue, tryEncode, withoutClasses } from '../effects/stored-values.js';
import type { JobRecord } from '../jobs/job-records.js';
import { approvalOf, runAbove } from '../jobs/parent.js';
import type { StageCall } from './call.js';
import { replyOf } from './marks.js';
import { onlyOf, termsOf } from './request-approval.js';

let jobsStarted = 0;

/** The first record of a call's job. An approved one is also joined by the call as it was before any edit. */
export function jobFor(call: StageCall, charged: Charged): JobRecord {
  const { name, session, parent, once } = call;
  const terms = termsOf(call);
  const { id } = call.job!;
  const exact = tryEncode(call.args, Infinity);
  const isDurable = call.tool.job === 'durable';
  const decision = approvalOf(call)?.decision;
  const prints = [terms, decision?.request].flatMap((one) =>
    one ? [one.fingerprint, one.inputFingerprint ?? []].flat() : [],
  );
  return {
    ...terms,
    id,
    toolCallId: call.id,
    tool: name,
    session,
    principal: encodeValue(call.principal),
    startedAt: charged.at,
    sequence: jobsStarted++,
    only: onlyOf(call),
    exactArgs: exact?.tree ?? withoutClasses(call.args),
    isPlain: !!exact,
    lineage: call.batch.lineage,
    run: runAbove(call),
    reply: replyOf(call),
    once,
    approval: decision && grantOf(decision),
    charged,
    joinedBy:
      call.batch.lineage?.step || (!isDurable && parent?.kind === 'run')
        ? []
        : [...new Set(prints)],
    // The random end of its name keeps a client that names its own sessions out of it.
    inner: isDurable ? undefined : (call.adopts ?? `${session}/${name}@${id}`),
    phase: 'running',
  };
}
