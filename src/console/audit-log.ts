import { isConfigError } from '../core/errors.js';
import { Refusal } from '../core/http/refusal.js';
import type { AuditEntry, AuditQuery } from '../index.js';
import { visibleJson } from '../views/visible-json.js';
import type { AuditView, EntryView } from './page/protocol.js';
import { personOf } from './staff.js';
import { optionalText, type Input, type Visit } from './visit.js';

const PAGE = 50;

export async function auditPage(visit: Visit): Promise<AuditView> {
  const before = optionalText(visit.input, 'before');
  const entries = await visit.tools
    .audit({ ...queryOf(visit), before, limit: PAGE + 1 })
    .catch((error: unknown) => {
      const isBadId = before !== undefined && isConfigError(error);
      throw isBadId ? new Refusal(400, "`before` must be an entry's id.") : error;
    });
  return { entries: entries.slice(0, PAGE).map(entryView), hasMore: entries.length > PAGE };
}

/** The filters that were asked for, within the viewer's tenant. */
export function queryOf({ staff, input }: Visit): AuditQuery {
  return {
    tenant: staff.principal.tenant,
    subject: optionalText(input, 'subject'),
    person: optionalText(input, 'person'),
    tool: optionalText(input, 'tool'),
    since: optionalTime(input, 'since'),
    until: optionalTime(input, 'until'),
  };
}

function optionalTime(input: Input, key: string): Date | undefined {
  const text = optionalText(input, key);
  if (text === undefined) return undefined;
  if (Number.isNaN(Date.parse(text)))
    throw new Refusal(400, `\`${key}\` must be a time, such as 2026-03-20T09:00:00Z.`);
  return new Date(text);
}

function entryView(entry: AuditEntry): EntryView {
  const { id, at, event, tool, subject, principal, by, session, args, ...rest } = entry;
  const details = {
    ...(Object.keys(args).length > 0 && { arguments: args }),
    ...rest,
    ...(session && { session }),
  };
  const asker = personOf(principal);
  return { id, at: at.getTime(), event, tool, subject, asker, by, details: visibleJson(details) };
}
