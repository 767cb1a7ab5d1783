import { ask, reasonOf } from './api.js';
import { readCaller, setCaller } from './caller-fields.js';
import type { Calls } from './calls.js';
import { button, byId, type Child, h, patch, placeholder, textBox } from './dom.js';
import { rememberField, setField } from './memory.js';
import type { ChatView, MessageView } from './protocol.js';
import { oneLine } from './wording.js';

const NEAR_END_PX = 40;

/** The conversation of whoever the page calls as. Its steps and calls go to the timeline. */
export class ChatPanel {
  isRunning = false;
  readonly #calls: Calls;
  readonly #box = rememberField(
    textBox({ id: 'message', placeholder: 'Write as the user', 'aria-label': 'Message' }),
    'message',
  );
  #isSending = false;

  constructor(calls: Calls) {
    this.#calls = calls;
    byId('compose').prepend(this.#box);
    byId('compose').addEventListener('submit', (event) => {
      event.preventDefault();
      void this.#say();
    });
    byId('stop').addEventListener(
      'click',
      () => void calls.send('chat/stop', { caller: readCaller() }),
    );
    byId('new-chat').addEventListener('click', () => {
      setCaller({ ...readCaller(), session: `chat-${crypto.randomUUID().slice(0, 6)}` });
      this.#box.focus();
    });
  }

  async refresh(): Promise<void> {
    const query = new URLSearchParams({ caller: JSON.stringify(readCaller()) });
    const chat = await ask<ChatView>(`chat?${query}`).catch(reasonOf);
    if (typeof chat === 'string')
      return this.#draw('', false, [h('p', { class: 'note wait' }, chat)]);

    const { model, messages, running, note, canResume } = chat;
    const isEmpty = messages.length === 0 && !running && !note;
    this.#draw(model, running !== undefined, [
      isEmpty &&
        placeholder('Talk to the agent', 'Its calls are real. Each step appears in the timeline.'),
      ...messages.flatMap(bubbles),
      running && h('p', { class: 'bubble assistant' }, running.text || '…'),
      note && h('p', { class: `note ${note.tone}` }, note.text),
      canResume && button('Resume', () => void this.#start({}), { 'data-acts': true }),
    ]);
  }

  #draw(model: string, isRunning: boolean, items: Child[]): void {
    const list = byId('messages');
    const wasAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < NEAR_END_PX;
    patch(list, ...items);
    if (wasAtEnd) list.scrollTop = list.scrollHeight;
    this.isRunning = isRunning;
    byId('model').textContent = model;
    byId('stop').hidden = !isRunning;
    byId<HTMLButtonElement>('send').disabled = isRunning || model === '';
  }

  async #say(): Promise<void> {
    const message = this.#box.value;
    if (message.trim() === '' || !(await this.#start({ message }))) return;
    if (this.#box.value.startsWith(message))
      setField(this.#box, this.#box.value.slice(message.length));
    byId('messages').scrollTop = byId('messages').scrollHeight;
    this.#box.focus();
  }

  /** Starts a run: with a message, or else from where the last one stopped. */
  async #start(body: { message?: string }): Promise<boolean> {
    if (this.#isSending) return false;
    this.#isSending = true;
    const started = await this.#calls.send('chat', { ...body, caller: readCaller() });
    this.#isSending = false;
    if (started) this.#calls.choose('newest');
    return started !== undefined;
  }
}

function bubbles({ role, text, calls, isLate }: MessageView): Child[] {
  const line = (words: string): HTMLElement =>
    h('p', { class: 'mono muted traffic' }, oneLine(words));
  return [
    text && (role === 'tool' ? line(`← ${text}`) : h('p', { class: `bubble ${role}` }, text)),
    ...calls.map((call) =>
      line(`${isLate ? 'The late result of' : '→'} ${call.name} ${call.arguments}`),
    ),
  ];
}
