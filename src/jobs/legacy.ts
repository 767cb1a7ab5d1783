// The sub-agents of decotool 0.2.0, which had no job. Each inner session has a link in the outer
// one's conversation ("child.HASH"), and a mark in its own ("parent").
import { digest } from '../core/crypto.js';
import type { Json } from '../core/types.js';
import { findRequest } from '../effects/approval-records.js';
import { fromRecord, toJobRecord, toRecord } from '../store/records.js';
import type { RecordChange, RecordId, Store, StoredRecord } from '../store/store.js';

const LINK = 'child.';

/** Where a call's inner run is. */
export interface Link {
  readonly tool: string;
  readonly session: string;
  readonly principal: Json;
}

const linkId = (group: string, call: string): RecordId => ({
  kind: 'conversation',
  group,
  key: LINK + digest(call),
});
const markId = (group: string): RecordId => ({ kind: 'conversation', group, key: 'parent' });

/** What the link of a call with no parent is stored under. */
export function taskKey(tool: string, args: unknown): string {
  return JSON.stringify([tool, (args as { task?: string }).task]);
}

/** `call` is the key of the call's parent, or its `taskKey`. */
export async function readLink(
  store: Store,
  group: string,
  call: string,
): Promise<Link | undefined> {
  return fromRecord<Link | null>(await store.read(linkId(group, call))) ?? undefined;
}

export function linksAmong(conversation: readonly StoredRecord[]): Link[] {
  return conversation.flatMap(({ key, value }) =>
    key.startsWith(LINK) ? (fromRecord<Link | null>(value) ?? []) : [],
  );
}

/** A sub-agent that needed approval itself was linked to that approval. This links it to the call. */
export async function relinking(
  store: Store,
  approvalId: string,
  group: string,
  call: string,
): Promise<RecordChange[]> {
  const asked = await findRequest(store, approvalId);
  const link = asked && (await readLink(store, asked.group, approvalId));
  return link ? [{ ...linkId(group, call), value: toRecord(link) }] : [];
}

/** 0.2.0 would start a paused job's task again. A link that it can't read makes it refuse the call. */
export function fencingTask(
  group: string,
  tool: string,
  args: Json,
  isPaused: boolean,
): RecordChange {
  return { ...linkId(group, taskKey(tool, args)), value: isPaused ? toJobRecord(null) : undefined };
}

/** Lets a replica of 0.2.0 find the manager that decides an inner session's requests. */
export function markingInner(group: string, tool: string): RecordChange {
  return { ...markId(group), value: toRecord({ tool }) };
}

/** The tool whose inner session this is, if it is one. */
export async function outerToolOf(store: Store, group: string): Promise<string | undefined> {
  return fromRecord<{ tool: string }>(await store.read(markId(group)))?.tool;
}
