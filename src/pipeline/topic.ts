// What the audit log says of a call.
import { ConfigError } from '../core/errors.js';
import { jsonOf } from '../core/serialise.js';
import { encodeValue } from '../effects/stored-values.js';
import { ended, logging, type Topic } from '../jobs/audit-events.js';
import type { Outcome } from '../jobs/outcome.js';
import { approvalOf } from '../jobs/parent.js';
import { save } from '../store/save.js';
import { report, type Call, type StageCall } from './call.js';
import { redacted } from './secrets.js';
import { ask, askKey } from './stop.js';

export function isAudited({ batch, tool }: Call): boolean {
  return batch.runtime.audit.covers(batch.lineage) && tool!.policy.effect !== 'read';
}

/** It is taken before the method starts, since that may change its arguments. */
export async function withTopic(call: StageCall): Promise<StageCall> {
  const topic: Topic = {
    tool: call.name,
    subject: await subjectOf(call),
    session: call.session,
    principal: encodeValue(call.principal),
    args: jsonOf(call.args),
    preview: call.preview,
    mask: call.tool.policy.mask,
    lineage: call.batch.lineage,
    approvalId: approvalOf(call)?.key,
  };
  return { ...call, topic };
}

/** Logs an ending that changes no other record. It needs no lock, since the call may have lost its own. */
export async function logAlone(call: StageCall, outcome: Outcome): Promise<void> {
  if (!call.topic) return;
  const { runtime } = call.batch;
  const unsaved = await save(runtime.store, logging(runtime, call.topic, ended(outcome)), []);
  if (unsaved) report(call, unsaved.error);
}

async function subjectOf(call: StageCall): Promise<string | undefined> {
  const { subject, lock } = call.tool.policy;
  const given: unknown = subject
    ? await ask(call, subject)
    : (call.lockKey ?? (lock && (await askKey(call, 'lock', lock))));
  if (given === undefined || given === null || given === '') return undefined;
  if (typeof given === 'string' || typeof given === 'number' || typeof given === 'bigint')
    return redacted(call, String(given));
  return ask(call, () => {
    throw new ConfigError(
      `${call.tool.spec.origin}: \`subject\` returned ${typeof given}. Return text, such as an order id.`,
    );
  });
}
