import { counted } from '../../core/text.js';
import { table } from '../table.js';
import type { Comparison } from './compare.js';
import type { EvalResult, TaskResult, ToolFigures } from './result.js';

const ERRORS_SHOWN = 3;
const WIDTH_OF_A_LOG = 160;

/** A result as tables, for a person. */
export function report(result: EvalResult, comparison: Comparison | undefined): string {
  const width = process.stdout.columns || WIDTH_OF_A_LOG;
  const sections = [
    table([['Task', 'Passed', 'First failure'], ...result.tasks.map(taskRow)], width),
    result.tools.length === 0
      ? 'No tool was called.\n'
      : table(
          [
            ['Tool', 'Calls', 'Repaired', 'Failed', 'Commonest errors'],
            ...result.tools.map(toolRow),
          ],
          width,
        ),
    table(totals(result)),
  ];
  return [...sections, ...(comparison ? [changes(comparison)] : [])].join('\n');
}

function taskRow({ name, passed, trials, failures }: TaskResult): string[] {
  return [name, `${passed}/${trials}`, failures[0]?.reason ?? ''];
}

function toolRow({ name, calls, repaired, failed, errors }: ToolFigures): string[] {
  const commonest = errors.slice(0, ERRORS_SHOWN).map(({ code, count }) => `${code} ×${count}`);
  return [name, ...[calls, repaired, failed].map(String), commonest.join(', ')];
}

function totals(result: EvalResult): string[][] {
  const { model, k, tasks, trials, passed, passRate, passK, inputTokens, outputTokens } = result;
  const steady = tasks.filter((task) => task.passed === k).length;
  return [
    ...(model === null ? [] : [['Model', model]]),
    ['Pass rate', `${percent(passRate)} (${passed} of ${counted(trials, 'trial')})`],
    [
      `pass^${k}`,
      `${percent(passK)} (${steady} of ${counted(tasks.length, 'task')} passed every trial)`,
    ],
    ['Tokens', `${inputTokens.toLocaleString('en')} in, ${outputTokens.toLocaleString('en')} out`],
  ];
}

function changes(comparison: Comparison): string {
  const { tasks, savedPassRate, passRate, dropped, changed, added, notRun } = comparison;
  const rows = [
    ...changed.map((task) => [
      task.passRate < task.savedPassRate ? 'worse' : 'better',
      `${task.name}: ${percent(task.savedPassRate)} → ${percent(task.passRate)}`,
    ]),
    ...added.map((name) => ['new', name]),
    ...notRun.map((name) => ['not run', name]),
  ];
  const verdict = dropped ? 'dropped' : passRate > savedPassRate ? 'rose' : 'held';
  const shared = `on the ${counted(tasks, 'task')} that the saved result has too`;
  return `The pass rate ${verdict}: ${percent(savedPassRate)} → ${percent(passRate)}, ${shared}.\n${table(rows)}`;
}

function percent(share: number): string {
  return `${Number((share * 100).toFixed(1))}%`;
}
