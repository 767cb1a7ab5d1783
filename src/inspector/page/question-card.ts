import { ask, NoAnswer, reasonOf } from './api.js';
import { type Editor, formEditor } from './argument-editor.js';
import { codeBlock } from './code-block.js';
import { button, h, patch } from './dom.js';
import { markIssues } from './field-issues.js';
import type { OutcomeView, QuestionView } from './protocol.js';
import { dateAndTime, who } from './wording.js';

/** The form for one question. It is built once, so that what is typed stays. */
export class QuestionCard {
  readonly element: HTMLElement;
  /** Whether it holds something that was typed and not stored. Then only its user closes it. */
  isHeld = false;
  readonly #id: string;
  readonly #editor: Editor;
  readonly #fields: HTMLFieldSetElement;
  readonly #foot = h('div', { class: 'stack' });
  #question: QuestionView | undefined;
  #failure: string | undefined;
  #storedAt: number | undefined;
  #isSending = false;
  #isPaused = false;

  constructor(
    question: QuestionView,
    private readonly onAnswered: () => void,
  ) {
    const { id, tool, schema, data, caller, expiresAt } = question;
    this.#id = id;
    this.#editor = formEditor({ name: `question ${id}`, schema }, 'answer');
    this.#fields = h('fieldset', { oninput: () => (this.isHeld = true) }, this.#editor.element);
    const onsubmit = (event: Event): void => {
      event.preventDefault();
      void this.#send();
    };
    this.element = h(
      'form',
      { id: `question-${id}`, class: 'card', 'aria-label': `Question of ${tool}`, onsubmit },
      h(
        'div',
        { class: 'row' },
        h('h2', {}, h('span', { class: 'mono' }, tool), ' asks'),
        h('span', { class: 'muted' }, `${who(caller)} · until ${dateAndTime(expiresAt)}`),
      ),
      h('p', { class: 'description' }, question.question),
      data !== undefined && codeBlock(data, 'Data'),
      this.#fields,
      this.#foot,
    );
  }

  /** Takes the question as it was at `readAt`, or `undefined` once it is no longer open. */
  update(question: QuestionView | undefined, readAt: number): void {
    this.#question = question;
    // Its job may refuse an answer that was stored, and ask again.
    if (question && readAt > (this.#storedAt ?? Infinity)) this.#storedAt = undefined;
    this.#draw();
  }

  pause(isPaused: boolean): void {
    this.#isPaused = isPaused;
    this.#draw();
  }

  #draw(): void {
    const isOpen = this.#question !== undefined && this.#storedAt === undefined;
    const refusal = this.#question?.refusal;
    const problem = this.#failure ?? (isOpen && refusal && `The job refused an answer. ${refusal}`);
    const close = (): void => {
      this.isHeld = false;
      this.element.hidden = true;
    };
    const submit = {
      type: 'submit',
      class: 'primary',
      'data-key': 'answer',
      'data-acts': true,
      'aria-disabled': String(this.#isPaused || this.#isSending),
    };
    const ending = this.#storedAt === undefined ? 'No longer open' : 'Answered';
    this.element.style.minHeight = isOpen ? '' : `${this.element.offsetHeight}px`;
    this.element.classList.toggle('answered', !isOpen);
    this.#fields.disabled = !isOpen;
    if (isOpen) this.element.hidden = false;
    patch(
      this.#foot,
      problem && h('p', { class: 'note bad', role: 'alert' }, problem),
      h(
        'div',
        { class: 'row' },
        isOpen || this.#isSending ? h('button', submit, 'Answer') : h('strong', {}, ending),
        !isOpen && !this.#isSending && this.isHeld && button('Close', close, { class: 'quiet' }),
      ),
    );
  }

  async #send(): Promise<void> {
    if (this.#isSending) return;
    [this.#isSending, this.isHeld, this.#failure] = [true, true, undefined];
    this.#draw();
    try {
      const body = { id: this.#id, value: this.#editor.text() };
      const { success, message, issues = [] } = await ask<OutcomeView>('answer', body);
      markIssues(this.#editor.element, issues);
      const lines = issues.map(({ path, text }) => `${path}: ${text}`);
      if (success) [this.#storedAt, this.isHeld] = [performance.now(), false];
      else this.#failure = [`Your answer wasn’t stored. ${message}`, ...lines].join('\n');
      if (success) this.onAnswered();
    } catch (error) {
      const doubt = error instanceof NoAnswer ? 'Your answer may not have been stored. ' : '';
      this.#failure = doubt + reasonOf(error);
    }
    this.#isSending = false;
    this.#draw();
    if (this.#failure) this.#foot.scrollIntoView({ block: 'nearest' });
  }
}
