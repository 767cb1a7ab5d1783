import { setImmediate } from 'node:timers';
import { isRecord } from '../../core/types.js';
import { type Commit, nameOf } from '../../store/sql/tables.js';
import { commitAll, type CommitRow } from './commit-sql.js';
import { codeOf, type Statements } from './pool.js';
import type { TableNames } from './sql.js';

const COMMITS_AT_ONCE = 64;
const CHARACTERS_AT_ONCE = 1_000_000;
/** The SQLSTATEs of a connection or a server that has failed, perhaps after it committed. */
const BREAKDOWN = /^(08|57P|58|XX)/;

interface Waiting {
  readonly commit: Commit;
  resolve(released: string[] | undefined): void;
  reject(error: unknown): void;
}

interface Group {
  readonly members: Waiting[];
  readonly patienceMs: number;
  /** The names of the records that it changes. */
  readonly names: Set<string>;
  characters: number;
}

/** Sends the commits that are ready in one turn of the event loop as one statement. */
export class GroupCommit {
  readonly #sql: Statements;
  readonly #tables: TableNames;
  #open: Group | undefined;

  constructor(sql: Statements, tables: TableNames) {
    this.#sql = sql;
    this.#tables = tables;
  }

  /** As `Tables.commit`. */
  add(commit: Commit, patienceMs: number): Promise<string[] | undefined> {
    const names = [...commit.put, ...commit.erase].map(nameOf);
    const characters = commit.put.reduce((sum, row) => sum + row.text.length, 0);
    const open = this.#open;
    const fits =
      open?.patienceMs === patienceMs &&
      open.members.length < COMMITS_AT_ONCE &&
      open.characters + characters <= CHARACTERS_AT_ONCE &&
      !names.some((name) => open.names.has(name));
    const group = fits ? open : this.#begin(patienceMs);
    for (const name of names) group.names.add(name);
    group.characters += characters;
    return new Promise((resolve, reject) => group.members.push({ commit, resolve, reject }));
  }

  #begin(patienceMs: number): Group {
    const group: Group = { members: [], patienceMs, names: new Set(), characters: 0 };
    setImmediate(() => {
      this.#open = undefined;
      void this.#send(group.members, patienceMs);
    });
    return (this.#open = group);
  }

  async #send(members: readonly Waiting[], patienceMs: number): Promise<void> {
    try {
      const commits = members.map(({ commit }) => commit);
      const [row] = await this.#sql.rows<CommitRow>(commitAll(this.#tables, commits), {
        urgent: true,
        patienceMs,
      });
      const [fenced, released] = [row?.fenced, row?.released].map(
        (list) => new Set(list?.split(' ')),
      );
      for (const [position, member] of members.entries()) {
        const isMade = row && !fenced!.has(String(position));
        member.resolve(
          isMade ? member.commit.release.filter((token) => released!.has(token)) : undefined,
        );
      }
    } catch (error) {
      // The server doesn't say whose failure it was, so each commit finds out alone.
      const goAlone = members.length > 1 && wasUndone(error);
      for (const member of members) {
        if (goAlone) void this.#send([member], patienceMs);
        else member.reject(error);
      }
    }
  }
}

/** Whether the server itself refused the statement, so that none of it was made. */
function wasUndone(error: unknown): boolean {
  return isRecord(error) && 'severity' in error && !BREAKDOWN.test(String(codeOf(error)));
}
