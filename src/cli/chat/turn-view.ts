import {
  awaitedApproval,
  jobUnderWay,
  ownApproval,
  waitsForPerson,
  type ToolResult,
} from '../../core/result.js';
import { scriptLines } from '../../core/script-text.js';
import { clip } from '../../core/text.js';
import type { AgentEvent, Approval, Decision, ToolManager, ToolProgress } from '../../index.js';
import { visibleJson } from '../../views/visible-json.js';
import { approvalNotes } from '../waiting-work.js';
import type { Screen, Span } from './screen.js';

const LONGEST_ARGUMENTS = 60;
const LONGEST_ERROR = 200;

/** Shows one turn: its text as it comes, and a line for each call. */
export class TurnView {
  hasAskedModel = false;
  readonly #screen: Screen;
  readonly #running = new Map<string, { name: string; arguments: string; since: number }>();
  /** How long the decision on each approved call took to carry out, by tool. */
  readonly #decided: { tool: string; ms: number }[] = [];
  /** The arguments of each call that waits for its turn. */
  readonly #held = new Map<string, string>();

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  show(event: AgentEvent): void {
    const screen = this.#screen;
    switch (event.type) {
      case 'step':
        this.hasAskedModel = true;
        return screen.wait('Thinking');
      case 'text':
        return screen.say(event.text);
      case 'discarded':
        return screen.line(['yellow', `  ! ${event.detail}`]);
      case 'call':
        this.#running.set(event.call.id, { ...event.call, since: performance.now() });
        return this.#showRunning();
      case 'progress': {
        const { name, message, progress, total } = event.progress;
        const amount = [progress, total].filter((part) => part !== undefined).join('/');
        return screen.wait(`${name}: ${[message, amount].filter(Boolean).join(' ')}`);
      }
      case 'result':
        this.#showResult(event.result, event.late);
        return this.#showRunning();
    }
  }

  /** Shows all of what would run, with every invisible character spelled out. */
  showApproval(approval: Approval): void {
    const notes = approvalNotes(approval, 2);
    const text = [visibleJson(approval.args, 2), ...notes].join('\n');
    this.#screen.wait(undefined);
    // The script comes first, so that a long one can't push the call off the screen.
    for (const line of scriptLines(approval)) this.#screen.line(['dim', `    ${line}`]);
    this.#screen.line(['yellow', '  ? '], ['bold', approval.tool], ['plain', ' needs approval']);
    this.#screen.line(['plain', text.replace(/^/gm, '    ')]);
    if (notes.length > 0) this.#screen.line(['dim', '  To change the arguments, answer e <json>.']);
  }

  showLeftToStaff({ tool }: Approval): void {
    this.#screen.line(['dim', `  … ${oneLine(tool, 64)} waits for staff to approve it`]);
  }

  /** Carries out a decision. The run reports its own calls' results when it resumes, if they ran. */
  async decide(tools: ToolManager, approval: Approval, decision: Decision): Promise<void> {
    const { id, tool, jobId } = approval;
    const since = performance.now();
    this.#screen.wait(`Running ${tool}`);
    const onProgress = (progress: ToolProgress): void => this.show({ type: 'progress', progress });
    const result = await tools.decide(id, { ...decision, onProgress });
    if (ownApproval(result)) {
      this.#screen.line(['yellow', "  ! It didn't run: its preview or its budget has changed."]);
    } else if (!result.success && (await tools.findApproval(id))?.status === 'pending') {
      this.#showResult(result);
    } else if (!awaitedApproval(result)) {
      this.#decided.push({ tool, ms: performance.now() - since });
      if (jobId) this.#showResult(result);
    }
  }

  #showRunning(): void {
    const names = new Set([...this.#running.values()].map((call) => call.name));
    if (names.size > 0) this.#screen.wait(`Running ${[...names].join(', ')}`);
  }

  #showResult(result: ToolResult, isLate = false): void {
    const call = this.#running.get(result.toolCallId);
    this.#running.delete(result.toolCallId);
    if (waitsForPerson(result)) return;
    if (jobUnderWay(result))
      return this.#screen.line(['dim', `  … ${oneLine(result.name, 64)} is in progress`]);
    const held = this.#held.get(result.toolCallId);
    this.#held.delete(result.toolCallId);
    const args = oneLine(call?.arguments ?? held ?? '', LONGEST_ARGUMENTS);
    if (!result.success && result.error.waitsItsTurn) {
      this.#held.set(result.toolCallId, args);
      const text = `  … ${oneLine(result.name, 64)} waits its turn, after a call that needs approval`;
      return this.#screen.line(['dim', text]);
    }
    const decisionMs = call || held !== undefined ? undefined : this.#takeDecisionTime(result.name);
    const ms = call ? performance.now() - call.since : decisionMs;
    const spans: Span[] = [
      result.success ? ['green', '  ✓ '] : ['red', '  ✗ '],
      ['plain', oneLine(result.name, 64)],
    ];
    if (args && args !== '{}') spans.push(['dim', ` ${args}`]);
    if (isLate) spans.push(['dim', ' (late result)']);
    else if (ms !== undefined)
      spans.push(['dim', ms < 1000 ? ` (${Math.round(ms)} ms)` : ` (${(ms / 1000).toFixed(1)} s)`]);
    if (!result.success)
      spans.push([
        'red',
        ` ${oneLine(`${result.error.code}: ${result.error.message}`, LONGEST_ERROR)}`,
      ]);
    this.#screen.line(...spans);
  }

  #takeDecisionTime(name: string): number | undefined {
    const index = this.#decided.findIndex(({ tool }) => tool === name);
    return index < 0 ? undefined : this.#decided.splice(index, 1)[0]?.ms;
  }
}

function oneLine(text: string, length: number): string {
  return clip(text.replace(/\s+/g, ' ').trim(), length);
}
