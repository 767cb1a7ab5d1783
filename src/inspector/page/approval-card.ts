import { codeBlock } from './code-block.js';
import { button, byId, fill, h, patch } from './dom.js';
import { recall, remember, rememberField } from './memory.js';
import type { Answer, ApprovalView, CallView } from './protocol.js';
import { dateAndTime, who } from './wording.js';

/** Sends an answer, and gives what became of it. */
export type Decide = (answer: Answer) => Promise<NonNullable<CallView['decision']>>;

/** One request for approval. Once it is answered it keeps its size, so that no other takes its place. */
export class ApprovalCard {
  readonly element: HTMLElement;
  #approval: ApprovalView;
  readonly #decide: Decide;
  readonly #warnings = h('div', { class: 'warnings' });
  readonly #arguments = h('div');
  readonly #buttons = h('div', { class: 'row' });
  readonly #reason: HTMLInputElement;
  readonly #edit: HTMLTextAreaElement;
  /** What became of the answer that was given here. */
  #answer: string | undefined;
  #isPending = true;
  #isPaused = false;

  constructor(approval: ApprovalView, decide: Decide) {
    const { id, tool, preview } = (this.#approval = approval);
    this.#decide = decide;
    this.#reason = rememberField(
      h('input', {
        placeholder: 'Reason (optional)',
        'aria-label': 'Reason',
        'data-key': `reason ${id}`,
      }),
      `reason ${id}`,
    );
    const rows = String(Math.min(approval.arguments.split('\n').length, 8));
    this.#edit = rememberField(
      h('textarea', {
        class: 'mono',
        rows,
        spellcheck: 'false',
        'aria-label': 'Edited arguments',
        'data-key': `edited ${id}`,
      }),
      `edited ${id}`,
      approval.arguments,
    );
    const expiry = dateAndTime(approval.expiresAt);
    this.element = h(
      'div',
      { class: 'card', role: 'group', 'aria-label': `Approval of ${tool}` },
      h(
        'div',
        { class: 'row' },
        h(
          'h2',
          {},
          h('span', { class: 'mono' }, tool),
          h('span', { class: 'needs' }, ' needs approval'),
        ),
        h('span', { class: 'muted' }, `${who(approval.caller)} · until ${expiry}`),
      ),
      this.#warnings,
      h(
        'div',
        { class: 'pair' },
        h('div', {}, h('h4', {}, 'Arguments'), this.#arguments),
        preview !== undefined &&
          h('div', {}, h('h4', {}, 'Preview'), codeBlock(preview, 'Preview')),
      ),
      h('div', { class: 'row answer' }, this.#reason, this.#buttons),
    );
    this.#drawArguments();
  }

  /** Takes the request's latest view, or `undefined` once it is no longer pending. */
  update(approval: ApprovalView | undefined): void {
    if (approval) this.#approval = approval;
    this.#isPending = approval !== undefined;
    this.#draw();
  }

  /** While paused, it ignores clicks: they were aimed at whatever was in its place before. */
  pause(isPaused: boolean): void {
    this.#isPaused = isPaused;
    this.#draw();
  }

  get #isEditing(): boolean {
    return recall<boolean>(`editing ${this.#approval.id}`) ?? false;
  }

  #draw(): void {
    const { id, tool, overBudget, toolIsGone } = this.#approval;
    const warn = (tone: string, text: string): HTMLElement =>
      h('p', { class: `note ${tone}` }, text);
    patch(
      this.#warnings,
      toolIsGone &&
        warn(
          'bad',
          `No tool is named ${tool} now. Bring the name back to approve this, or deny it.`,
        ),
      overBudget &&
        warn('wait', 'This call is over its budget. Approving it as it stands waives the limit.'),
      this.#isEditing &&
        warn('wait', 'An edit is validated and checked again. It never waives a budget.'),
    );
    const acts = { 'data-acts': true, 'aria-disabled': String(this.#isPaused) };
    const buttons = [
      button('Deny', () => void this.#send(false), { ...acts, 'data-key': `deny ${id}` }),
      button('Approve', () => void this.#send(true), {
        ...acts,
        class: 'primary',
        disabled: toolIsGone,
        'data-key': `approve ${id}`,
      }),
      button(this.#isEditing ? 'Undo' : 'Edit', () => this.#toggleEdit(), {
        class: 'quiet',
        'data-key': `edit ${id}`,
      }),
    ];
    const answer = this.#answer ?? (this.#isPending ? undefined : 'no longer pending');
    const isAnswered = answer !== undefined;
    if (isAnswered && this.element.contains(document.activeElement))
      byId('call').focus({ preventScroll: true });
    this.element.style.minHeight = isAnswered ? `${this.element.offsetHeight}px` : '';
    this.element.classList.toggle('answered', isAnswered);
    this.#reason.disabled = this.#edit.disabled = isAnswered;
    patch(this.#buttons, ...(isAnswered ? [h('strong', {}, answer)] : buttons));
  }

  #drawArguments(): void {
    fill(
      this.#arguments,
      this.#isEditing ? this.#edit : codeBlock(this.#approval.arguments, 'Arguments to approve'),
    );
  }

  #toggleEdit(): void {
    remember(`editing ${this.#approval.id}`, !this.#isEditing);
    this.#drawArguments();
    this.#draw();
    this.#edit.focus();
  }

  async #send(approve: boolean): Promise<void> {
    const { id, arguments: asked } = this.#approval;
    const isEdited = approve && this.#isEditing && this.#edit.value !== asked;
    const answer = {
      id,
      approve,
      reason: this.#reason.value,
      arguments: isEdited ? this.#edit.value : undefined,
    };
    this.#answer = approve ? 'running…' : 'denying…';
    this.#draw();
    const decision = await this.#decide(answer);
    this.#answer = decision === 'still pending' ? undefined : decision;
    this.#draw();
  }
}
