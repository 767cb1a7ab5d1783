// Tells an open page of what happens to its chat with no request of its own, as server-sent events.
import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../../../core/errors.js';
import { warn } from '../../../core/warn.js';
import type { ChatHistory } from './ui-messages.js';

const LOOK_MS = 1000;
/** `EventSource` then connects again, so no proxy finds the stream idle, and the sign-in is checked anew. */
const LOOKS = 25;
const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store, no-transform',
  'x-accel-buffering': 'no',
};

/** Each event is the whole chat. `seen` is the id of the last one that the page has had. */
export function chatEvents(history: ChatHistory, seen: string | null): Response {
  let isOpen = true;
  async function follow(send: (text: string) => void): Promise<void> {
    send(`retry: ${LOOK_MS}`);
    for (let look = 0; look < LOOKS; look++) {
      if (!isOpen) return;
      // It is read first, so the messages are never older than their id.
      const version = await history.version();
      if (version !== seen) send(`id: ${version}\ndata: ${JSON.stringify(await history.whole())}`);
      seen = version;
      await setTimeout(LOOK_MS, undefined, { ref: false });
    }
  }
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      void follow((text) => isOpen && controller.enqueue(Buffer.from(`${text}\n\n`)))
        .catch((error: unknown) => {
          if (isOpen) warn(`createChatHandler: reading a chat failed: ${messageOf(error)}`);
        })
        .then(() => isOpen && controller.close());
    },
    cancel: () => void (isOpen = false),
  });
  return new Response(body, { headers: HEADERS });
}
