// What a worker needs to resume a session's latest run. A run that a release or a scheduler started has none.
import type { Json } from '../../core/types.js';
import { retiming, runMarkId, working, type Work } from '../../jobs/due.js';
import { fromRecord, toJobRecord } from '../../store/records.js';
import type { RecordChange, Store } from '../../store/store.js';

/** How a run was started. */
export interface RunStart {
  readonly session: string;
  readonly principal: Json;
  readonly only?: readonly string[] | undefined;
  /** A digest of its tools' names. */
  readonly tools: string;
}

export interface RunMark extends RunStart {
  readonly turn: number;
  /** A running run whose lock is free has lost its process. A failed one has thrown to its caller. */
  readonly phase: 'running' | 'paused' | 'failed' | 'cancelled' | 'ended';
  /** When it entered that phase. */
  readonly since: number;
  /** The ids that it last paused on. */
  readonly waits?: readonly string[] | undefined;
  /** The time of its timer in the index. */
  readonly dueAt?: number | undefined;
}

export async function readMark(store: Store, group: string): Promise<RunMark | undefined> {
  return fromRecord<RunMark>(await store.read(runMarkId(group)));
}

export function inPhase(mark: RunMark, phase: RunMark['phase']): RunMark {
  return { ...mark, phase, since: Date.now(), dueAt: undefined };
}

/** The changes that replace a mark, or erase it, with its entries in the index. */
export function remarking(
  group: string,
  from: RunMark | undefined,
  to: RunMark | undefined,
): RecordChange[] {
  if (from === to) return [];
  const work: Work = { type: 'run', id: group };
  const [was, is] = [from?.phase === 'running', to?.phase === 'running'];
  return [
    { ...runMarkId(group), value: to && toJobRecord(to) },
    ...(was || is ? [working(work, is)] : []),
    ...retiming(work, from?.dueAt, to?.dueAt),
  ];
}
