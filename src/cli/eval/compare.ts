import { ConfigError } from '../../core/errors.js';
import { isRecord } from '../../core/types.js';
import { parseJson } from '../../loader/parse-json.js';
import { readTextFile } from '../text-file.js';
import { RESULT_VERSION, type TaskResult } from './result.js';

const SAVE = 'Save one with `decotool eval --json`.';
const ROUNDING = 1e-9;

type Score = Pick<TaskResult, 'name' | 'trials' | 'passed'>;

/** How a run stands against a saved one, on the tasks that both have. */
export interface Comparison {
  tasks: number;
  savedPassRate: number;
  passRate: number;
  dropped: boolean;
  changed: { name: string; savedPassRate: number; passRate: number }[];
  added: string[];
  notRun: string[];
}

/** The scores in a saved result, which must have at least one of these tasks. */
export async function readSavedScores(path: string, names: readonly string[]): Promise<Score[]> {
  const saved: unknown = await parseJson(await readTextFile(path), path);
  const { version, tasks, complete } = isRecord(saved) ? saved : {};
  if (typeof version === 'number' && version > RESULT_VERSION) {
    throw new ConfigError(
      `${path} was saved by a later decotool, in format ${version}. Upgrade, or save it again.`,
    );
  }
  if (version !== RESULT_VERSION || !Array.isArray(tasks)) {
    throw new ConfigError(`${path} isn't the result of an eval. ${SAVE}`);
  }
  if (complete === false) {
    throw new ConfigError(`${path} is the result of a run that didn't finish. ${SAVE}`);
  }
  if (!tasks.every(isScore)) {
    const place = tasks.findIndex((task) => !isScore(task)) + 1;
    throw new ConfigError(
      `${path}: task ${place} needs a name, and counts of \`trials\` and \`passed\`. ${SAVE}`,
    );
  }
  if (!tasks.some(({ name }) => names.includes(name))) {
    throw new ConfigError(
      `${path} has none of these tasks, so there is nothing to compare. ${SAVE}`,
    );
  }
  return tasks;
}

/** `tolerance` is the drop to allow, in percentage points. Each task counts alike, whatever its k. */
export function compare(
  now: readonly Score[],
  saved: readonly Score[],
  tolerance: number,
): Comparison {
  const before = new Map(saved.map((task) => [task.name, task.passed / task.trials]));
  const both = now.flatMap(({ name, passed, trials }) => {
    const savedPassRate = before.get(name);
    return savedPassRate === undefined ? [] : [{ name, savedPassRate, passRate: passed / trials }];
  });
  const savedPassRate = both.reduce((sum, task) => sum + task.savedPassRate, 0) / both.length;
  const passRate = both.reduce((sum, task) => sum + task.passRate, 0) / both.length;
  return {
    tasks: both.length,
    savedPassRate,
    passRate,
    dropped: savedPassRate - passRate > tolerance / 100 + ROUNDING,
    changed: both.filter((task) => task.passRate !== task.savedPassRate),
    added: now.map(({ name }) => name).filter((name) => !before.has(name)),
    notRun: [...before.keys()].filter((name) => !now.some((task) => task.name === name)),
  };
}

function isScore(value: unknown): value is Score {
  if (!isRecord(value) || typeof value.name !== 'string') return false;
  const { trials, passed } = value;
  return (
    typeof trials === 'number' &&
    typeof passed === 'number' &&
    trials >= 1 &&
    passed >= 0 &&
    passed <= trials
  );
}
