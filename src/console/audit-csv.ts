import { stringify } from 'csv-stringify/sync';
import { messageOf } from '../core/errors.js';
import { warn } from '../core/warn.js';
import type { AuditEntry } from '../index.js';
import { queryOf } from './audit-log.js';
import type { Visit } from './visit.js';

const PAGE = 500;
const COLUMNS: Record<string, (entry: AuditEntry) => unknown> = {
  time: ({ at }) => at.toISOString(),
  event: ({ event }) => event,
  tool: ({ tool }) => tool,
  subject: ({ subject }) => subject,
  tenant: ({ principal }) => principal?.tenant,
  user: ({ principal }) => principal?.id,
  session: ({ session }) => session,
  by: ({ by }) => by,
  reason: ({ reason }) => reason,
  code: ({ code }) => code,
  step: ({ step }) => step,
  happened: ({ happened }) => happened,
  arguments: ({ args }) => args,
  preview: ({ preview }) => preview,
  approval_id: ({ approvalId }) => approvalId,
  job_id: ({ jobId }) => jobId,
  entry_id: ({ id }) => id,
};

/**
 * A spreadsheet may trim a cell's spaces. One that splits at semicolons or tabs, as in many countries,
 * doesn't see our quotes either, so it also starts a new cell at a line break.
 */
const HIDDEN_FORMULA = /(^\s+|[;\t\r\n](?:[^\S\t\r\n]|")*)(?=[=+\-@＝＋－＠])/g;

/** Every entry that passes the filters, a page at a time as the browser takes them. */
export async function auditCsv(visit: Visit): Promise<Response> {
  const query = { ...queryOf(visit), limit: PAGE };
  let entries = await visit.tools.audit(query);
  const body = new ReadableStream<Uint8Array>({
    // Without the byte order mark, Excel doesn't read the file as UTF-8.
    start: (stream) => stream.enqueue(Buffer.from(`\uFEFF${lines([Object.keys(COLUMNS)])}`)),
    async pull(stream) {
      const rows = entries.map((entry) => Object.values(COLUMNS).map((read) => cell(read(entry))));
      stream.enqueue(Buffer.from(lines(rows)));
      if (entries.length < PAGE) return stream.close();
      try {
        entries = await visit.tools.audit({ ...query, before: entries.at(-1)!.id });
      } catch (error) {
        // The download fails, so that a part of the log never passes for the whole.
        warn(`createConsole: an export failed: ${messageOf(error)}`);
        stream.error(new Error('The export failed.'));
      }
    },
  });
  return new Response(body, {
    headers: {
      'content-type': 'text/csv; charset=utf-8',
      'content-disposition': 'attachment; filename="audit-log.csv"',
    },
  });
}

function cell(value: unknown): string {
  const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
  return text.replace(HIDDEN_FORMULA, "$1'");
}

function lines(rows: string[][]): string {
  return stringify(rows, { escape_formulas: true, quoted: true, record_delimiter: 'windows' });
}
