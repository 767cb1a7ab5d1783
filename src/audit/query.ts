// Finds entries, newest first. A page reads a page of each index that its filters name.
import { types } from 'node:util';
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { checkScope, type Principal } from '../core/scope.js';
import { listRange } from '../store/ranges.js';
import { fromRecord } from '../store/records.js';
import type { Store } from '../store/store.js';
import {
  BODIES,
  ENTRY_ID,
  idsAt,
  indexesOf,
  readEntry,
  toAuditEntry,
  type AuditEntry,
  type EntryRecord,
  type Facets,
} from './entries.js';

/** Which entries `tools.audit` returns. An entry must pass every filter that is given. */
export interface AuditQuery {
  subject?: string | undefined;
  /** The calls that were made for this user, by tenant and id. */
  principal?: Principal | undefined;
  /** An id: what that person asked for, and what they decided. */
  person?: string | undefined;
  /** The entries of this tenant's users. */
  tenant?: string | undefined;
  tool?: string | undefined;
  /** The earliest time, which is included: a date, its ISO text, or milliseconds since 1970. */
  since?: Date | string | number | undefined;
  /** The latest time, which is included. */
  until?: Date | string | number | undefined;
  /** Default: 100. */
  limit?: number | undefined;
  /** The id of the last entry of the page before. */
  before?: string | undefined;
}

/** The ids between two bounds, which are left out. */
export interface Span {
  readonly after: string;
  readonly before: string;
}

const TEXTS = ['subject', 'person', 'tenant', 'tool'] as const;
const TIMES = ['since', 'until'] as const;
const ISO_DAY = /^\d{4}-\d\d-\d\d(T|$)/;
const PAGE = 100;
const LARGEST_PAGE = 1000;
/** It sorts after every character of an id. */
const LAST = '~';

export async function queryAudit(
  stores: readonly Store[],
  query: AuditQuery,
): Promise<AuditEntry[]> {
  checkQuery(query);
  const { subject, tool, principal, person, tenant, limit = PAGE } = query;
  if (principal && tenant !== undefined && principal.tenant !== tenant) return [];
  const facets = { subject, tool, asker: principal?.id, tenant: tenant ?? principal?.tenant };
  const cases: Facets[] =
    person === undefined || person === principal?.id
      ? [facets]
      : [{ ...facets, by: person }, ...(principal ? [] : [{ ...facets, asker: person }])];

  const find = async (store: Store, wanted: Facets): Promise<EntryRecord[]> => {
    const found: EntryRecord[] = [];
    const size = Math.min(Math.max(limit, PAGE), LARGEST_PAGE);
    for await (const page of entriesWith(store, wanted, spanOf(query), size)) {
      found.push(...page.filter((entry) => !principal || entry.tenant === principal.tenant));
      if (found.length >= limit) break;
    }
    return found;
  };
  const found = await Promise.all(stores.flatMap((store) => cases.map((one) => find(store, one))));
  // Two store objects may lead to one database, and a person may decide their own request.
  return [...new Map(found.flat().map((entry) => [entry.id, entry])).values()]
    .sort((a, b) => (a.id < b.id ? -1 : 1))
    .slice(0, limit)
    .map(toAuditEntry);
}

export function spanOf({ since, until, before = '' }: AuditQuery): Span {
  const latest = until === undefined ? '' : idsAt(msOf(until));
  return {
    after: latest > before ? latest : before,
    before: since === undefined ? LAST : idsAt(msOf(since)) + LAST,
  };
}

/** It is `NaN` for anything but a time. `Date` alone would read text such as "7" as some day. */
function msOf(time: unknown): number {
  const isTime =
    types.isDate(time) ||
    typeof time === 'number' ||
    (typeof time === 'string' && ISO_DAY.test(time));
  return isTime ? new Date(time).getTime() : NaN;
}

/** The entries that have all these values, a page at a time. */
export async function* entriesWith(
  store: Store,
  facets: Facets,
  span: Span,
  size: number,
): AsyncGenerator<EntryRecord[]> {
  const named = indexesOf(facets);
  const indexes = named.length > 0 ? named : [BODIES];
  const wanted = Object.entries(facets).filter(([, value]) => value !== undefined);
  for (let { after } = span; after < span.before;) {
    const pages = await Promise.all(
      indexes.map(async ({ kind, prefix }) => {
        const range = { kind, keyAfter: prefix + after, keyBefore: prefix + span.before };
        const { records, hasMore } = await listRange(store, range, size);
        const ids = records.map(({ key }) => key.slice(prefix.length));
        return { records, ids, end: hasMore ? ids.at(-1)! : span.before };
      }),
    );
    // The sparsest index reaches furthest. The others rule out what they can.
    const { records, ids, end } = pages.reduce((a, b) => (b.end > a.end ? b : a));
    const listed = pages.map((page) => ({ ...page, ids: new Set(page.ids) }));
    const likely = ids.filter((id) => listed.every((page) => id > page.end || page.ids.has(id)));
    if (named.length === 0) yield records.map(({ value }) => fromRecord<EntryRecord>(value));
    // A store that ignores the limit has returned the whole index.
    else
      for (let from = 0; from < likely.length; from += size) {
        const some = likely.slice(from, from + size);
        yield (await Promise.all(some.map((id) => readEntry(store, id)))).filter(
          (entry): entry is EntryRecord =>
            !!entry && wanted.every(([name, value]) => entry[name as keyof Facets] === value),
        );
      }
    after = end;
  }
}

function checkQuery(query: AuditQuery): void {
  checkOptions(query, [...TEXTS, ...TIMES, 'principal', 'limit', 'before'], 'audit');
  const { principal, limit, before } = query;
  const refuse = (option: string, expected: string): never => {
    throw new ConfigError(`audit: \`${option}\` must be ${expected}.`);
  };
  if (principal !== undefined && typeof principal?.id !== 'string')
    refuse('principal', "a user, such as { id: 'alice' }");
  checkScope({ principal });
  for (const name of TEXTS)
    if (query[name] !== undefined && typeof query[name] !== 'string') refuse(name, 'a string');
  for (const name of TIMES) {
    const time = query[name];
    if (time !== undefined && Number.isNaN(msOf(time)))
      refuse(name, 'a valid Date, its ISO text, or milliseconds since 1970');
  }
  if (limit !== undefined && limit !== Infinity && !(Number.isInteger(limit) && limit > 0))
    refuse('limit', 'a positive integer');
  if (before !== undefined && !(typeof before === 'string' && ENTRY_ID.test(before)))
    refuse('before', 'the id of the last entry of the page before');
}
