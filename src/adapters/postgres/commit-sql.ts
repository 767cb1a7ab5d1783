// A commit is one statement. Its leases' rows stay locked until it ends, so nobody can take over
// between the check and the write.
//
// A commit that unlocks moves the lock's row aside, to be deleted later. If the answer is lost, that
// row shows that the commit arrived, even after another replica has written.
import type { Commit } from '../../store/sql/tables.js';
import type { RecordId } from '../../store/store.js';
import { columns, IS_LIVE, lockRows, NOW, PASS_GATE, type TableNames, UNRESERVED } from './sql.js';
import type { Statement } from './statement.js';

/** The most leases, records to put and records to erase for which a statement is prepared. */
const FEW = 4;
/** How long commits that share a statement wait for a row that one of them needs. */
const SHARED_PATIENCE_MS = 250;

const FLUSH = `CASE current_setting('synchronous_commit')
  WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`;
const MAY_WRITE = `${IS_LIVE} AND (SELECT ${PASS_GATE}) IS NOT NULL`;

/** What a commit's statement gives, unless it is a single commit's and that was fenced off. */
export interface CommitRow {
  /** The positions of the commits that were fenced off, with spaces between them. */
  readonly fenced?: string | null;
  /** The tokens that were released, likewise. */
  readonly released?: string | null;
}

/** No two of the commits may change the same record. */
export function commitAll(tables: TableNames, commits: readonly Commit[]): Statement {
  const { tokens, put, erase } = commits[0]!;
  const isSmall = tokens.length > 0 && Math.max(tokens.length, put.length, erase.length) <= FEW;
  return commits.length === 1 && isSmall
    ? commitOne(tables, commits[0]!)
    : commitMany(tables, commits);
}

/** It has only the parts that this commit needs, and no arrays, with which the server plans anew. */
function commitOne(tables: TableNames, { put, erase, tokens, release }: Commit): Statement {
  const values: unknown[] = [];
  const bind = (value: string): string => `$${values.push(value)}`;
  const bindId = ({ group, kind, key }: RecordId): string => [group, kind, key].map(bind).join();
  const live = `token IN (${tokens.map(bind).join()}) AND ${MAY_WRITE}`;

  // The fence has a row if all the leases are live. A single lease is released by the same step.
  const fence =
    tokens.length > 1
      ? `SELECT FROM (${lockRows(tables.locks, live)}) AS live HAVING count(*) = ${tokens.length}`
      : release.length > 0
        ? `UPDATE ${tables.locks} SET group_id = CASE WHEN ${UNRESERVED} THEN token ELSE group_id END
           WHERE ${live} RETURNING CASE group_id WHEN token THEN token END AS released`
        : `SELECT FROM ${tables.locks} WHERE ${live} FOR UPDATE`;
  const parts = [`fence AS MATERIALIZED (${fence})`];
  if (put.length > 0) {
    const rows = put.map((row) => `(${bindId(row)}, ${bind(row.text)})`).join();
    const order = put.length > 1 ? 'ORDER BY 1, 2, 3' : '';
    parts.push(
      putting(tables, `SELECT put.*, ${NOW} FROM fence, (VALUES ${rows}) AS put ${order}`),
    );
  }
  if (erase.length > 0) {
    const ids = erase.map((id) => `(${bindId(id)})`).join();
    parts.push(erasing(tables, ids, 'AND EXISTS (SELECT FROM fence)'));
  }
  let released = release.length > 0 ? 'released' : 'NULL';
  if (release.length > 0 && tokens.length > 1) {
    const which = `token IN (${release.map(bind).join()}) AND EXISTS (SELECT FROM fence)`;
    parts.push(moving(tables, which));
    released = MOVED;
  }
  const text = `WITH ${parts.join(', ')} SELECT ${released} AS released, ${FLUSH} FROM fence`;
  return { text, values, isFrequent: true };
}

/** Every row carries its commit's position, and is left out if that commit is fenced off. */
function commitMany(tables: TableNames, commits: readonly Commit[]): Statement {
  const values: unknown[] = [];
  const bind = (value: unknown): string => `$${values.push(value)}`;
  const bindTexts = (texts: readonly string[]): string => `${bind(texts)}::text[]`;
  const bindOwners = (part: keyof Commit): string =>
    `${bind(commits.flatMap((commit, position) => commit[part].map(() => position)))}::int[]`;
  const unfenced = 'owner <> ALL ((SELECT owners FROM fence)::int[])';

  const tokens = bindTexts(commits.flatMap((commit) => commit.tokens));
  const live = lockRows(tables.locks, `token = ANY (${tokens}) AND ${MAY_WRITE}`);
  const impatient =
    commits.length > 1 ? `set_config('lock_timeout', '${SHARED_PATIENCE_MS}', true)` : 'true';
  const parts = [
    `start AS MATERIALIZED (SELECT ${impatient}, ${PASS_GATE}, ${FLUSH})`,
    `fence AS MATERIALIZED (SELECT ARRAY(
       SELECT owner FROM unnest(${bindOwners('tokens')}, ${tokens}) AS needed (owner, token)
       WHERE token <> ALL (ARRAY(${live}))
     ) AS owners FROM start)`,
  ];

  const put = commits.flatMap((commit) => commit.put);
  if (put.length > 0) {
    // JSON text has no line breaks, and as an array a large value would need slow escaping.
    const texts = `string_to_array(${bind(put.map((row) => row.text).join('\n'))}, chr(10))`;
    const rows = `
      SELECT group_id, kind, key, value, ${NOW}
      FROM unnest(${bindOwners('put')}, ${columns(put).map(bindTexts).join()}, ${texts})
        AS put (owner, group_id, kind, key, value)
      WHERE ${unfenced} ORDER BY 1, 2, 3`;
    parts.push(putting(tables, rows));
  }
  const erase = commits.flatMap((commit) => commit.erase);
  if (erase.length > 0) {
    const ids = `
      SELECT group_id, kind, key
      FROM unnest(${bindOwners('erase')}, ${columns(erase).map(bindTexts).join()})
        AS erase (owner, group_id, kind, key)
      WHERE ${unfenced}`;
    parts.push(erasing(tables, ids));
  }
  const release = commits.flatMap((commit) => commit.release);
  const ending = `
    SELECT token FROM unnest(${bindOwners('release')}, ${bindTexts(release)}) AS ending (owner, token)
    WHERE ${unfenced}`;
  parts.push(moving(tables, `token = ANY (ARRAY(${ending}))`));

  const outcome = `array_to_string(owners, ' ') AS fenced, ${MOVED} AS released`;
  return { text: `WITH ${parts.join(', ')} SELECT ${outcome} FROM fence`, values };
}

const putting = ({ records }: TableNames, rows: string): string => `put AS (
  INSERT INTO ${records} (group_id, kind, key, value, written_at) ${rows}
  ON CONFLICT (group_id, kind, key) DO UPDATE
  SET value = excluded.value, written_at = excluded.written_at)`;

const erasing = ({ records }: TableNames, ids: string, condition = ''): string => `erased AS (
  DELETE FROM ${records} WHERE (group_id, kind, key) IN (${ids}) ${condition})`;

const moving = ({ locks }: TableNames, which: string): string => `moved AS (
  UPDATE ${locks} SET group_id = token WHERE ${which} AND ${UNRESERVED} RETURNING token)`;

const MOVED = "(SELECT string_agg(token, ' ') FROM moved)";
