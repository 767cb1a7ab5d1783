// What a session's user wrote. Any process may have to ask, with or without an agent, so this reads
// the few fields that it needs of a conversation's turns (agent/stored/records.ts).
import type { MessagePart } from '../core/parts.js';
import { fromRecord } from '../store/records.js';
import type { Store } from '../store/store.js';

interface Message {
  readonly role: string;
  readonly content: string;
  readonly parts?: readonly MessagePart[] | undefined;
}

interface StoredTurn extends Pick<Message, 'parts'> {
  readonly input: string;
  readonly appended?: readonly Message[];
  readonly source?: 'untrusted';
}

const FIRST_PAGE = 16;

/** The text of the user's messages, oldest first, without attachments and what was marked as untrusted. */
export async function* userTexts(store: Store, group: string): AsyncGenerator<string[]> {
  for (let start = 0, length = FIRST_PAGE; ; start += length, length *= 2) {
    // The SQL stores answer reads that are made together with one query.
    const page = await Promise.all(
      Array.from({ length }, (_, offset) =>
        store.read({ kind: 'conversation', group, key: `${start + offset}` }),
      ),
    );
    yield page.flatMap((record) => textsOf(fromRecord<StoredTurn>(record)));
    if (page.includes(undefined)) return;
  }
}

function textsOf(turn: StoredTurn | undefined): string[] {
  if (!turn || turn.source) return [];
  const messages = turn.appended ?? [{ role: 'user', content: turn.input, parts: turn.parts }];
  return messages.flatMap(({ role, content, parts }) => {
    if (role !== 'user') return [];
    // Where a message has parts, its `content` also holds the text of its attachments.
    return parts?.flatMap((part) => (part.type === 'text' ? part.text : [])) ?? content;
  });
}
