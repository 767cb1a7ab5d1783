// Reads a range of a conversation by key, so that the cost follows the range and not the whole.
import { fromRecord } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { isFinal, type Reply, type Turn } from '../turn.js';
import {
  mediaKey,
  readResult,
  readTurn,
  type Media,
  type NamesMedia,
  type ResultRecord,
  type TurnRecord,
} from './records.js';

const kind = 'conversation';

/** Gives the bodies of a conversation's records, in the order of the keys. */
export type Reader = <Body>(keys: readonly string[]) => Promise<(Body | undefined)[]>;

export function readByKey(store: Store, group: string): Reader {
  return async <Body>(keys: readonly string[]) => {
    // The SQL stores answer reads that are made together with one query.
    const records = await Promise.all(keys.map((key) => store.read({ kind, group, key })));
    return records.map((record) => fromRecord<Body>(record));
  };
}

/** One request for everything, where everything is wanted. */
export async function readWhole(store: Store, group: string): Promise<Reader> {
  const records = new Map(
    (await store.list({ kind, group })).map(({ key, value }) => [key, value]),
  );
  return async <Body>(keys: readonly string[]) =>
    keys.map((key) => fromRecord<Body>(records.get(key)));
}

/** The turns from `from` on, up to but without `to`. */
export async function readTurns(read: Reader, from: number, to = Infinity): Promise<Turn[]> {
  const [records = []] = await readSeries<TurnRecord>(read, [''], { from, to, width: 16 });
  if (records.length === 0) return [];
  const prefixes = records.map((_, offset) => `${from + offset}.`);
  const replies = await readSeries<Reply>(
    read,
    prefixes,
    { from: 0, to: Infinity, width: 2 },
    isFinal,
  );
  const results = await read<ResultRecord>(
    replies.flatMap((steps, offset) =>
      steps.flatMap(({ calls }, step) =>
        calls.map((_, call) => `${prefixes[offset]}${step}.${call}`),
      ),
    ),
  );
  const media = await readMedia(read, [...records, ...results]);

  let next = 0;
  return records.map((record, offset) => {
    const turn = readTurn(from + offset, record, media);
    for (const reply of replies[offset]!) {
      const settled = reply.calls.map((call) => {
        const result = results[next++];
        return result && readResult(call, result, media);
      });
      turn.steps.push({ reply, results: settled });
    }
    return turn;
  });
}

/** How many turns there are, given that there are `known` at least. */
export async function countTurns(read: Reader, known: number): Promise<number> {
  const [records = []] = await readSeries(read, [''], { from: known, to: Infinity, width: 16 });
  return known + records.length;
}

/** For each prefix, its numbered records up to the first gap. Each request asks twice as far ahead. */
async function readSeries<Body>(
  read: Reader,
  prefixes: readonly string[],
  { from, to, width }: { from: number; to: number; width: number },
  isLast?: (body: Body) => boolean,
): Promise<Body[][]> {
  const all = prefixes.map((prefix) => ({ prefix, found: [] as Body[] }));
  for (let open = all, start = from; open.length > 0 && start < to; start += width, width *= 2) {
    const numbers = Array.from(
      { length: Math.min(width, to - start) },
      (_, offset) => start + offset,
    );
    const bodies = await read<Body>(
      open.flatMap(({ prefix }) => numbers.map((number) => prefix + number)),
    );
    open = open.filter(({ found }, place) =>
      bodies
        .slice(place * numbers.length, (place + 1) * numbers.length)
        .every((body) => body !== undefined && found.push(body) && !isLast?.(body)),
    );
  }
  return all.map(({ found }) => found);
}

export async function readMedia(
  read: Reader,
  records: readonly (NamesMedia | undefined)[],
): Promise<Media> {
  const hashes = [...new Set(records.flatMap((record) => record?.media ?? []))];
  const bodies = await read<{ data: string }>(hashes.map(mediaKey));
  return new Map(hashes.map((hash, index) => [hash, bodies[index]?.data ?? '']));
}
