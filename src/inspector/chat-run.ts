import type { AgentEvent, RunOptions, Scope, ToolManager } from '../index.js';
import type { CallLog } from './call-log.js';
import { outcomeOf, outcomeOfThrow, type Outcome } from './outcome-view.js';
import type { Row } from './row.js';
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

/** Turns one run of the agent into rows of the timeline: one for each step, and one for each call. */
export class ChatRun {
  readonly controller = new AbortController();
  /** What the model has said in a step that isn't over. */
  text = '';
  readonly #parts: Parts;
  readonly #calls = new Map<string, Row>();
  #step: Row | undefined;

  /** A sub-agent that is resumed counts its tokens towards the step of `resumed` that called it. */
  constructor(parts: Parts, resumed: ChatRun | undefined) {
    this.#parts = parts;
    this.#step = resumed && resumed.#step;
  }

  get options(): RunOptions {
    return {
      signal: this.controller.signal,
      locals: watching((callId) => this.#calls.get(callId)),
      onEvent: (event) => this.#take(event),
    };
  }

  /** Ends the rows that are still open, with the reason why the run stopped. */
  fail(error: unknown): void {
    const outcome = outcomeOfThrow(error, this.controller.signal);
    this.endStep({ ...outcome, code: outcome.code === 'CANCELLED' ? outcome.code : 'ERROR' });
    for (const row of this.#calls.values()) row.end(outcome);
  }

  endStep(failure?: Partial<Outcome>): void {
    this.#step?.end({ code: 'OK', success: !failure, content: this.text, repairs: [], ...failure });
    this.text = '';
  }

  #take(event: AgentEvent): void {
    const { log, manager, scope, model, message = '' } = this.#parts;
    switch (event.type) {
      case 'step': {
        this.endStep();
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
        this.#calls.set(id, log.open({ tool: name, arguments: text }, scope, this.controller));
        return;
      }
      case 'progress':
        return this.#calls.get(event.progress.toolCallId)?.showProgress(event.progress);
      case 'result': {
        const { result } = event;
        // An approved call has no row here. It has the row of its decision.
        this.#calls
          .get(result.toolCallId)
          ?.end(outcomeOf(result, findTool(manager, result.name), scope.principal));
        this.#calls.delete(result.toolCallId);
      }
    }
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
