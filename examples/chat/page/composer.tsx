import { generateId, type FileUIPart } from 'ai';
import { useEffect, useState, type SyntheticEvent } from 'react';
import { readPhoto } from './read-photo.js';
import { chatId, customer, type useSupportChat } from './use-support-chat.js';

interface Draft {
  /** The message's id. The server takes each id once, so sending a draft again is safe. */
  id: string;
  text: string;
  photo?: FileUIPart | undefined;
  /** Why it wasn't sent. */
  failure?: string | undefined;
}

const KEY = JSON.stringify(['draft', customer, chatId]);
const blank = (): Draft => ({ id: generateId(), text: '' });

interface Props {
  chat: ReturnType<typeof useSupportChat>;
  onSend: () => void;
}

/** Keeps what the user wrote until the server has it, through a failure and a reload. */
export function Composer({ chat, onSend }: Props) {
  const [draft, setDraft] = useState<Draft>(
    () => JSON.parse(sessionStorage.getItem(KEY) ?? 'null') ?? blank(),
  );
  const [isReading, setReading] = useState(false);
  const [badFile, setBadFile] = useState<string>();
  const { id, text, photo, failure } = draft;
  const edit = (change: Partial<Draft>) =>
    setDraft((old) => ({ ...old, ...change, id: generateId() }));

  // Only the server adds a message after the user's.
  const place = chat.messages.findIndex((message) => message.id === id);
  const isSending = place >= 0 && place === chat.messages.length - 1;
  if (place >= 0 && !isSending) setDraft(blank());

  useEffect(() => {
    try {
      sessionStorage.setItem(KEY, JSON.stringify(draft));
    } catch {
      // The storage is full. The draft then lasts only as long as the page, and no older one returns.
      sessionStorage.removeItem(KEY);
    }
  }, [draft]);

  const canSend = !chat.busy && !isReading && (text.trim() !== '' || photo !== undefined);

  async function submit(event: SyntheticEvent) {
    event.preventDefault();
    if (!canSend) return;
    onSend();
    setBadFile(undefined);
    const words = text.trim() ? [{ type: 'text' as const, text }] : [];
    const why = await chat.send(id, [...(photo ? [photo] : []), ...words]);
    if (why) setDraft((old) => ({ ...old, failure: why }));
  }

  async function attach(input: HTMLInputElement) {
    const name = input.files?.[0]?.name;
    if (name === undefined) return;
    setReading(true);
    setBadFile(undefined);
    await readPhoto(input.files!).then(
      (read) => edit({ photo: read }),
      () => setBadFile(name),
    );
    input.value = '';
    setReading(false);
  }

  return (
    <form id="composer" onSubmit={submit}>
      {failure && !isSending && (
        <p role="alert">
          Not sent. {failure} <button disabled={!canSend}>Retry</button>
        </p>
      )}
      {badFile && <p role="alert">{badFile} isn't a picture that this browser can read.</p>}
      {photo && (
        <p>
          <img src={photo.url} alt="To send" />{' '}
          <button type="button" disabled={isSending} onClick={() => edit({ photo: undefined })}>
            Remove
          </button>
        </p>
      )}
      <label className="button">
        Photo
        <input
          type="file"
          accept="image/*"
          disabled={isSending}
          onChange={(event) => attach(event.currentTarget)}
        />
      </label>
      <input
        aria-label="Message"
        placeholder="Return ORD-12345"
        autoComplete="off"
        enterKeyHint="send"
        autoFocus
        value={text}
        readOnly={isSending}
        onChange={(event) => edit({ text: event.currentTarget.value })}
      />
      {/* While a message is on its way, there is no run to stop yet. */}
      {chat.busy && !isSending ? (
        <button key="stop" type="button" onClick={chat.stop}>
          Stop
        </button>
      ) : (
        <button key="send" className="primary" disabled={!canSend}>
          Send
        </button>
      )}
    </form>
  );
}
