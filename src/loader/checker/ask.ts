import { resolve } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { CheckedType } from '../../core/signature.js';
import { isProjectFile, isScript } from '../file-kinds.js';
import { withNotes } from '../signatures/field-notes.js';
import { unsupported } from '../signatures/shape-algebra.js';
import { readAnswers, writeAnswers } from './answer-cache.js';
import { answer } from './answer.js';
import { checkedFiles } from './checked-files.js';
import type { Stamps } from './file-stamps.js';
import type { Question } from './question.js';
import { closeSession, findTypeScript, openFile } from './session.js';

/**
 * Asks the project's own TypeScript for a type, unless the answer is in the cache. `onRead` hears
 * of the project's files that the answer depends on.
 */
export function ask(
  question: Question,
  onRead: (file: string) => void = (file) => checkedFiles.add(file),
): CheckedType {
  const { file, unread, notes } = question;
  const refusal = (reason: string) => ({ type: unsupported(unread.text, reason), optional: false });
  const typescript = findTypeScript(file);
  if (!typescript) {
    return refusal(
      `${unread.reason}. TypeScript isn't installed to read it. Run: npm install --save-dev typescript`,
    );
  }
  try {
    const { checked, stamps } = cachedAnswer(question, typescript);
    for (const path of Object.keys(stamps)) {
      if (isScript(path) && isProjectFile(path)) onRead(resolve(path));
    }
    const linked = withClasses(checked, question.classes) as CheckedType;
    return { ...linked, type: notes ? withNotes(linked.type, notes) : linked.type };
  } catch (error) {
    closeSession();
    return refusal(`TypeScript failed to read it: ${messageOf(error)}`);
  }
}

function cachedAnswer(
  question: Question,
  typescript: string,
): { checked: CheckedType; stamps: Stamps } {
  const { file, line, column } = question;
  const place = `${line}:${column}`;
  const known = readAnswers(file, typescript);
  if (known?.types[place]) return { checked: known.types[place], stamps: known.stamps };

  const open = openFile(file, typescript);
  const { stamps } = open;
  const { checked, isFinal } = answer(open, question);
  if (isFinal) writeAnswers(file, { stamps, types: { ...known?.types, [place]: checked } });
  // The session remembers what it couldn't find, so it mustn't outlive these questions.
  else void Promise.resolve().then(closeSession);
  return { checked, stamps };
}

/** Swaps each class that the checker named for a shape that can reach it. */
function withClasses(value: unknown, classes: Question['classes']): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => withClasses(item, classes));
  const { kind, name, file } = value as Record<string, string>;
  if (kind === 'class') {
    const found = classes.find((each) => each.shape.name === name && each.file === resolve(file!));
    return found?.shape ?? { kind, name };
  }
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, withClasses(item, classes)]),
  );
}
