// The stored form of a conversation. A record's key says what it is:
//   "2"             turn 2: the user's message, and how the turn ended
//   "2.0"           the first reply of that turn
//   "2.0.1"         the result of that reply's second call
//   "cut"           the first turn that requests still hold, and the summary of those before it
//   "media.HASH"    the bytes of an image or a file, which other records name by their hash
//   "message.HASH"  the turn that has a message's id or a run's
//   "stop"          the latest request to stop the session's run
//   "left"          the jobs whose results will come late
// call-parent.ts adds "commit.N", effects/untrusted-mark.ts "untrusted", and jobs/legacy.ts has "child.HASH" and "parent".
import { digest } from '../../core/crypto.js';
import type { ToolResult } from '../../core/result.js';
import { isToolOutput, toolOutput } from '../../core/tool-output.js';
import type { Json } from '../../core/types.js';
import { restoreResult, storeResult, type StoredResult } from '../../effects/stored-values.js';
import { toJobRecord, toRecord } from '../../store/records.js';
import type { ModelToolCall } from '../model.js';
import type { Opening, Turn } from '../turn.js';

export const CUT_KEY = 'cut';
export const STOP_KEY = 'stop';

/** Where requests start. */
export interface Cut {
  readonly from: number;
  readonly summary?: string | undefined;
  /** The turns before this one go without their media, since the provider refused some of it. */
  readonly mediaFrom?: number | undefined;
  /** The `historyChars` that made the cut, if a larger one may undo it. */
  readonly historyChars?: number | undefined;
}

/** In a record that lists `media`, each part's `data` is one of those hashes. */
export interface NamesMedia {
  media?: string[] | undefined;
}

export type TurnRecord = Omit<Turn, 'index' | 'steps'> & NamesMedia;
export type ResultRecord = StoredResult &
  NamesMedia & {
    repairs?: string[] | undefined;
    /** Whether the call surely changed nothing. Early records don't say. */
    isHarmless?: boolean | undefined;
  };

export type IdKind = 'messageId' | 'runId';

/** Base64 data by its hash. */
export type Media = Map<string, string>;

/** Changes each part's `data`: to its hash, or back. */
type Swap = (data: string) => string;

export function mediaKey(hash: string): string {
  return `media.${hash}`;
}

export function messageKey(kind: IdKind, id: string): string {
  return `message.${digest(JSON.stringify([kind, id]))}`;
}

/** The turn's media goes into `media`, to be stored apart. So does a result's. */
export function turnRecord({ index: _index, steps: _steps, ...turn }: Turn, media: Media): Json {
  const body = withHashes(media, (swap) => swapInOpening(turn, swap));
  // An earlier release would go on with a stopped run, so it gets a record that it refuses.
  return turn.stopped ? toJobRecord(body) : recordOf(body);
}

export function resultBody(result: ToolResult, media: Media): ResultRecord {
  const body = withHashes(media, (swap) => storeResult(swapInResult(result, swap)));
  return result.repairs ? { ...body, repairs: [...result.repairs] } : body;
}

export function readTurn(
  index: number,
  { media: hashes, ...turn }: TurnRecord,
  media: Media,
): Turn {
  return { ...(hashes ? swapInOpening(turn, lookUp(media)) : turn), index, steps: [] };
}

export function readResult(call: ModelToolCall, record: ResultRecord, media: Media): ToolResult {
  const stored = restoreResult(call, record);
  const result = record.media ? swapInResult(stored, lookUp(media)) : stored;
  return record.repairs ? { ...result, repairs: [...record.repairs] } : result;
}

/** A store is given only what JSON can hold, so absent fields are left out. */
export function recordOf<Body extends object>(body: Body): Json {
  const present: Partial<Body> = {};
  for (const key in body) if (body[key] !== undefined) present[key] = body[key];
  return toRecord(present);
}

function withHashes<Body extends object>(
  media: Media,
  make: (swap: Swap) => Body,
): Body & NamesMedia {
  const hashes: string[] = [];
  const body = make((data) => {
    const hash = digest(data);
    media.set(hash, data);
    hashes.push(hash);
    return hash;
  });
  return hashes.length > 0 ? { ...body, media: hashes } : body;
}

/** Media is missing only for a reader that overlaps the erasing of its session. */
function lookUp(media: Media): Swap {
  return (hash) => media.get(hash) ?? '';
}

function swapInOpening<T extends Opening>(opening: T, swap: Swap): T {
  const appended = opening.appended?.map((message) =>
    'parts' in message && message.parts
      ? { ...message, parts: swapInParts(message.parts, swap) }
      : message,
  );
  return { ...opening, parts: opening.parts && swapInParts(opening.parts, swap), appended };
}

function swapInResult(result: ToolResult, swap: Swap): ToolResult {
  if (!result.success || !isToolOutput(result.data)) return result;
  return { ...result, data: toolOutput(...swapInParts(result.data.parts, swap)) };
}

function swapInParts<Part extends object>(parts: readonly Part[], swap: Swap): Part[] {
  return parts.map((part) =>
    'data' in part && typeof part.data === 'string' ? { ...part, data: swap(part.data) } : part,
  );
}
