import type { ToolResult } from '../../index.js';
import type { EvalCall } from '../../testing/define-eval.js';
import type { Outcome } from './run-trial.js';

export const RESULT_VERSION = 1;
/** Stands for every name that a model made up. A real tool's name has no space. */
const UNKNOWN_TOOL = '(unknown tool)';
const REFUSALS = ['INVALID_JSON', 'VALIDATION_ERROR', 'LIMIT_EXCEEDED'];

/** What `--json` prints and `--against` reads. */
export interface EvalResult {
  version: typeof RESULT_VERSION;
  model: string | null;
  /** The trials asked for, for each task. */
  k: number;
  /** Whether every trial was run, and answered by the provider. */
  complete: boolean;
  trials: number;
  passed: number;
  passRate: number;
  /** The share of tasks that passed all k trials. */
  passK: number;
  inputTokens: number;
  outputTokens: number;
  tasks: TaskResult[];
  tools: ToolFigures[];
}

export interface TaskResult {
  name: string;
  trials: number;
  passed: number;
  inputTokens: number;
  outputTokens: number;
  failures: { reason: string; calls: string[]; text: string }[];
}

export interface ToolFigures {
  name: string;
  calls: number;
  /** How many of the calls needed repair. */
  repaired: number;
  failed: number;
  /** The commonest first, each with the message of its first case. */
  errors: { code: string; count: number; example: string }[];
}

/** Adds up the outcomes, which are listed by their task's name. */
export function summarise(
  outcomes: ReadonlyMap<string, readonly Outcome[]>,
  k: number,
  model: string | undefined,
): EvalResult {
  const all = [...outcomes.values()].flat();
  const tasks = [...outcomes].map(([name, own]) => taskResult(name, own));
  const passed = total(tasks, 'passed');
  return {
    version: RESULT_VERSION,
    model: model ?? null,
    k,
    complete: all.length === k * tasks.length && !all.some(({ unanswered }) => unanswered),
    trials: all.length,
    passed,
    passRate: all.length > 0 ? passed / all.length : 0,
    passK: tasks.filter((task) => task.passed === k).length / tasks.length,
    inputTokens: total(all, 'inputTokens'),
    outputTokens: total(all, 'outputTokens'),
    tasks,
    tools: toolFigures(all.flatMap(({ calls }) => calls)),
  };
}

function taskResult(name: string, outcomes: readonly Outcome[]): TaskResult {
  const failures = outcomes.flatMap(({ failure, calls, text }) =>
    failure === undefined ? [] : [{ reason: failure, calls: calls.map(describeCall), text }],
  );
  return {
    name,
    trials: outcomes.length,
    passed: outcomes.length - failures.length,
    inputTokens: total(outcomes, 'inputTokens'),
    outputTokens: total(outcomes, 'outputTokens'),
    failures,
  };
}

function describeCall({ name, args, result }: EvalCall): string {
  return `${name} ${JSON.stringify(args)} → ${result.success ? 'ok' : result.error.code}`;
}

function toolFigures(calls: readonly EvalCall[]): ToolFigures[] {
  const tools = new Map<string, ToolFigures>();
  for (const { result } of calls) {
    // Waiting for a person is the policy at work, and no mistake of the model's.
    const error = result.success || result.error.approvalId ? undefined : result.error;
    const name = error?.code === 'UNKNOWN_TOOL' ? UNKNOWN_TOOL : result.name;
    const tool = tools.get(name) ?? { name, calls: 0, repaired: 0, failed: 0, errors: [] };
    tools.set(name, tool);
    tool.calls++;
    if (wasRepaired(result)) tool.repaired++;
    if (!error) continue;
    tool.failed++;
    const known = tool.errors.find(({ code }) => code === error.code);
    if (known) known.count++;
    else tool.errors.push({ code: error.code, count: 1, example: error.message });
  }
  for (const { errors } of tools.values()) errors.sort((one, other) => other.count - one.count);
  return [...tools.values()].sort((one, other) => (one.name < other.name ? -1 : 1));
}

/** Repairs to arguments that were then refused came to nothing, so they don't count. */
function wasRepaired(result: ToolResult): boolean {
  const isRefused = !result.success && REFUSALS.includes(result.error.code);
  return (result.repairs ?? []).some((line) => !isRefused || line.startsWith('Read the tool name'));
}

function total<Key extends string>(items: readonly Record<Key, number>[], key: Key): number {
  return items.reduce((sum, item) => sum + item[key], 0);
}
