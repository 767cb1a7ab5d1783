import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { ConfigError } from '../../core/errors.js';
import { isRecord } from '../../core/types.js';
import { findFiles } from '../../loader/find-files.js';
import { importFile } from '../../loader/load.js';
import { isEvalTask, type EvalTask } from '../../testing/define-eval.js';

const FOLDER = 'evals';
const HOW =
  "Export defineEval({ name, messages, check }), from 'decotool/testing', alone or in a list.";

/** The tasks that these files and folders export, or with `text`, those whose names hold it. */
export async function loadTasks(paths: readonly string[], text = ''): Promise<EvalTask[]> {
  if (paths.length === 0 && !existsSync(FOLDER)) {
    throw new ConfigError(
      `There is no ${FOLDER} folder in ${process.cwd()}. Add a file there. ${HOW}`,
    );
  }
  const places = paths.length > 0 ? paths : [FOLDER];
  const found = new Map<string, { task: EvalTask; file: string }>();
  for (const path of places.flatMap((place) => findFiles(place))) {
    const file = relative('.', path);
    for (const task of tasksIn(await importFile(path), file)) {
      const earlier = found.get(task.name);
      if (earlier && earlier.task !== task) {
        throw new ConfigError(
          `${file}: the task "${task.name}" has the name of one in ${earlier.file}. Rename it.`,
        );
      }
      found.set(task.name, { task, file });
    }
  }
  if (found.size === 0) throw new ConfigError(`There is no task in ${places.join(', ')}. ${HOW}`);
  const chosen = [...found.values()]
    .map(({ task }) => task)
    .filter(({ name }) => name.toLowerCase().includes(text.toLowerCase()));
  if (chosen.length === 0) throw new ConfigError(`--task: no task's name holds "${text}".`);
  return chosen;
}

function tasksIn(exports: Record<string, unknown>, file: string): EvalTask[] {
  const values = Object.values(exports).flat(Infinity);
  const forgotten = values.find(
    (value) => isRecord(value) && 'messages' in value && 'check' in value && !isEvalTask(value),
  );
  if (forgotten) throw new ConfigError(`${file} exports a task without defineEval. ${HOW}`);
  return values.filter(isEvalTask);
}
