import { ownApproval } from '../core/result.js';
import type { AgentEvent, RunOptions, Scope, ToolManager, ToolResult } from '../index.js';
import type { CallLog } from './call-log.js';
import { outcomeOf, outcomeOfThrow, type Outcome } from './outcome-view.js';
import { PAUSES, type Row } from './row.js';
import { findTool } from './tool-views.js';
import { watching } from './watch-calls.js';

interface Parts {
  readonly log: CallLog;
  readonly manager: ToolManager;
  readonly scope: Scope;
  readonly model: string;
  /** What the user said, unless the run is a resumed one. */
  readonly message: string | undefined;
}

const LATE = 'This is the late result of an earlier call. Nothing ran again.';

/** Turns one run of the agent into rows of the timeline: one for each step, and one for each call. */
export class ChatRun {
  readonly controller = new AbortController();
  /** What the model has said in a step that isn't over. */
  text = '';
  readonly #parts: Parts;
  readonly #calls = new Map<string, Row>();
  /** The rows of the calls that wait, from this run and those that it resumes. */
  readonly #waiting: Map<string, { row: Row; needsApproval: boolean }>;
  #step: Row | undefined;

  /** A sub-agent that is resumed counts its tokens towards the step of `resumed` that called it. */
  constructor(parts: Parts, resumed: ChatRun | undefined) {
    this.#parts = parts;
    this.#step = resumed && resumed.#step;
    this.#waiting = resumed ? resumed.#waiting : new Map();
  }

  get options(): RunOptions {
    return {
      signal: this.controller.signal,
      locals: watching((callId) => this.rowOf(callId)),
      onEvent: (event) => this.#take(event),
    };
  }

  /** The row of a call that is under way, or that goes on within this run once its wait is over. */
  rowOf(callId: string): Row | undefined {
    const waited = this.#waiting.get(callId);
    return this.#calls.get(callId) ?? (waited?.needsApproval ? undefined : waited?.row);
  }

  /** Ends the rows that are still open, with the reason why the run stopped. */
  fail(error: unknown): void {
    const outcome = outcomeOfThrow(error, this.controller.signal);
    this.endStep({ ...outcome, code: outcome.code === 'CANCELLED' ? outcome.code : 'ERROR' });
    for (const row of this.#calls.values()) row.end(outcome);
    for (const { row } of this.#waiting.values()) row.end(outcome);
  }

  endStep(failure?: Partial<Outcome>): void {
    this.#step?.end({ code: 'OK', success: !failure, content: this.text, repairs: [], ...failure });
    this.text = '';
  }

  #take(event: AgentEvent): void {
    const { log, scope, model, message = '' } = this.#parts;
    switch (event.type) {
      case 'step': {
        this.endStep();
        this.#waiting.clear();
        const start = {
          tool: model,
          arguments: this.#step ? '' : message,
          step: { number: event.step },
        };
        this.#step = log.open(start, scope, this.controller);
        return;
      }
      case 'text':
        this.text += event.text;
        return this.#step?.update({ progress: this.text });
      case 'usage':
        return this.#addUsage(event);
      case 'discarded':
        return this.endStep({ code: 'DISCARDED', message: event.detail });
      case 'call': {
        const { id, name, arguments: text } = event.call;
        this.endStep();
        const row = this.#waiting.get(id)?.row;
        this.#calls.set(
          id,
          row ?? log.open({ tool: name, arguments: text }, scope, this.controller),
        );
        if (event.late) this.#calls.get(id)!.update({ note: LATE });
        return;
      }
      case 'progress':
        return this.rowOf(event.progress.toolCallId)?.showProgress(event.progress);
      case 'result':
        return this.#showResult(event.result);
    }
  }

  #showResult(result: ToolResult): void {
    const { manager, scope } = this.#parts;
    const id = result.toolCallId;
    const waited = this.#waiting.get(id);
    const row = this.#calls.get(id) ?? waited?.row;
    this.#calls.delete(id);
    this.#waiting.delete(id);
    if (!row) return;
    const waits = !result.success && PAUSES.includes(result.error.code);
    if (waits) this.#waiting.set(id, { row, needsApproval: ownApproval(result) !== undefined });
    const outcome = outcomeOf(result, findTool(manager, result.name), scope.principal);
    // An approved call's result is in the row of its decision.
    if (waited && !waited.needsApproval) row.replace(outcome);
    else row.end(outcome);
  }

  /** A step's tokens include those of its sub-agents. */
  #addUsage({ usage }: Extract<AgentEvent, { type: 'usage' }>): void {
    const step = this.#step?.view.step;
    if (!step) return;
    const sum = (key: keyof NonNullable<typeof step.usage>): number =>
      (step.usage?.[key] ?? 0) + (usage[key] ?? 0);
    const total = {
      inputTokens: sum('inputTokens'),
      outputTokens: sum('outputTokens'),
      cachedInputTokens: sum('cachedInputTokens'),
      reasoningTokens: sum('reasoningTokens'),
    };
    this.#step!.update({ step: { ...step, usage: total } });
  }
}
