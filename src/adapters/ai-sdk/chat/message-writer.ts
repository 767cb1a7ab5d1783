import { isStaticToolUIPart, type ToolUIPart, type UIMessageChunk } from 'ai';
import { jobUnderWay, ownApproval, waitsForPerson } from '../../../core/result.js';
import type { AgentEvent, ToolResult } from '../../../index.js';
import { finishedPart, startedPart, waitingPart } from './tool-parts.js';
import type { UIPart } from './ui-messages.js';

/** Brings the assistant's message on the page up to date, in the AI SDK's chunks. */
export class MessageWriter {
  /** How many steps the page has. */
  #steps = 0;
  /** Whether its last step is empty, so that the next reply goes there. */
  #blank = false;
  #textId: string | undefined;
  /** The calls in its last step, each with the update that was sent last. */
  #calls = new Map<string, string | undefined>();
  /** Those of them that have an approval on the page. */
  #asked = new Set<unknown>();
  /** Those that the page had an output for, which may only have said that they wait. */
  #hadOutput = new Set<unknown>();
  /** Whether the last event was of a late result. Those that come together share a step. */
  #isLate = false;

  constructor(
    private readonly send: (chunk: UIMessageChunk) => void,
    private readonly askUser: boolean,
  ) {}

  /** Starts from the parts that the page has. Text with no call after it is taken back, unless it is the stored text. */
  continueFrom(parts: readonly Record<string, unknown>[], stored: readonly UIPart[]): void {
    const step = parts.slice(parts.findLastIndex(({ type }) => type === 'step-start') + 1);
    for (const { toolCallId, approval, state } of step) {
      if (state === 'output-available') this.#hadOutput.add(toolCallId);
      if (approval) this.#asked.add(toolCallId);
      if (typeof toolCallId === 'string') this.#calls.set(toolCallId, undefined);
    }
    this.#steps = Math.max(
      parts.filter(({ type }) => type === 'step-start').length,
      Math.min(parts.length, 1),
    );
    if (this.#calls.size > 0 || isWhole(step, stored, this.#steps)) return;
    if (step.length > 0) this.#resetStep();
    this.#blank = this.#steps > 0;
  }

  event(event: AgentEvent): void {
    const isLate = 'late' in event && event.late === true;
    if (isLate && !this.#isLate) this.#startStep();
    this.#isLate = isLate;
    if (event.type === 'step') this.#startStep();
    else if (event.type === 'text') this.#text(event.text);
    else if (event.type === 'discarded') this.#resetStep();
    else if (event.type === 'call') this.#call(startedPart(event.call));
    else if (event.type === 'result') this.result(event.result.toolCallId, event.result);
    else if (event.type === 'progress') {
      this.send({ type: 'data-progress', data: event.progress, transient: true });
    }
  }

  /** A call that pauses the run, or waits its turn, is left to `catchUp`. */
  result(toolCallId: string, result: ToolResult): void {
    if (!this.#calls.has(toolCallId)) return;
    const called = { type: `tool-${result.name}`, toolCallId, input: undefined } as const;
    const error = result.success ? undefined : result.error;
    const needsPerson = waitsForPerson(result);
    if (error?.waitsItsTurn || (needsPerson && !this.#isLate)) return;
    if (needsPerson || jobUnderWay(result)) return this.#call(waitingPart(called, 'in-progress'));
    this.#call(finishedPart(called, result, this.askUser ? toolCallId : undefined));
  }

  /** Closes an approval's own part with what deciding it gave. The stored message drops that part. */
  decided(toolCallId: string, result: ToolResult): void {
    if (!this.#calls.has(toolCallId)) return;
    if (ownApproval(result) !== undefined) {
      const errorText = "It didn't run: things have changed, so it needs a new approval.";
      this.send({ type: 'tool-output-error', toolCallId, errorText });
    } else if (waitsForPerson(result)) {
      this.send({ type: 'tool-output-available', toolCallId, output: { status: 'started' } });
    } else this.result(toolCallId, result);
  }

  /** Sends whatever the stored message has and the page lacks. */
  catchUp(parts: readonly UIPart[]): void {
    const had = this.#steps - Number(this.#blank);
    let step = 0;
    for (const [index, part] of parts.entries()) {
      if (part.type === 'step-start') {
        if (++step > had && index + 1 < parts.length) this.#startStep();
      } else if (part.type === 'text') {
        if (step > had) this.#text(part.text);
      } else if (isStaticToolUIPart(part)) {
        if (step > had || (step === had && !this.#blank)) this.#call(part);
      }
    }
    this.#endText();
  }

  finish(): void {
    this.#endText();
    if (this.#steps > 0) this.send({ type: 'finish-step' });
  }

  #startStep(): void {
    if (this.#blank) return;
    this.finish();
    this.send({ type: 'start-step' });
    this.#steps++;
    this.#blank = true;
    this.#calls = new Map();
    this.#asked = new Set();
  }

  #resetStep(): void {
    this.#endText();
    if (!this.#blank) this.send({ type: 'reset-step' });
    this.#blank = true;
  }

  #text(delta: string): void {
    if (this.#textId === undefined) {
      this.#textId = `text-${this.#steps}`;
      this.send({ type: 'text-start', id: this.#textId });
    }
    this.#blank = false;
    this.send({ type: 'text-delta', id: this.#textId, delta });
  }

  #endText(): void {
    if (this.#textId !== undefined) this.send({ type: 'text-end', id: this.#textId });
    this.#textId = undefined;
  }

  #call(part: ToolUIPart): void {
    const { type, toolCallId, input } = part;
    this.#endText();
    if (this.#steps === 0) this.#startStep();
    this.#blank = false;
    const runsAgain = part.state === 'input-available' && this.#hadOutput.delete(toolCallId);
    if (runsAgain || !this.#calls.has(toolCallId)) {
      this.#calls.set(toolCallId, undefined);
      this.send({
        type: 'tool-input-available',
        toolCallId,
        toolName: type.slice('tool-'.length),
        input,
      });
    }
    const update = updateFor(part);
    const text = JSON.stringify(update);
    if (!update || this.#calls.get(toolCallId) === text) return;
    this.#calls.set(toolCallId, text);
    // A job whose child was denied has had no request of its own, and a denied part needs one.
    if (part.state === 'output-denied' && !this.#asked.has(toolCallId))
      this.send({ type: 'tool-approval-request', toolCallId, approvalId: part.approval.id });
    if (part.approval) this.#asked.add(toolCallId);
    this.send(update);
  }
}

/** Whether the page's step has just the text of the stored step with that number, which counts from 1. */
function isWhole(
  step: readonly Record<string, unknown>[],
  stored: readonly UIPart[],
  number: number,
): boolean {
  let count = 0;
  const start = stored.findIndex(({ type }) => type === 'step-start' && ++count === number);
  const [shown, kept] = [step[0], start < 0 ? undefined : stored[start + 1]];
  return (
    step.length === 1 &&
    shown?.state === 'done' &&
    kept?.type === 'text' &&
    kept.text === shown.text
  );
}

function updateFor(part: ToolUIPart): UIMessageChunk | undefined {
  const { toolCallId } = part;
  switch (part.state) {
    case 'approval-requested': {
      const { id: approvalId, descriptor: approvalDescriptor } = part.approval;
      return { type: 'tool-approval-request', toolCallId, approvalId, approvalDescriptor };
    }
    case 'output-available':
      return { type: 'tool-output-available', toolCallId, output: part.output };
    case 'output-error':
      return { type: 'tool-output-error', toolCallId, errorText: part.errorText };
    case 'output-denied':
      return { type: 'tool-output-denied', toolCallId };
    default:
      return undefined;
  }
}
