import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { CheckedType } from '../../core/signature.js';
import { OWN_FOLDER } from '../file-kinds.js';
import { hashOf } from '../read-text.js';
import { areCurrent, type Stamps } from './file-stamps.js';

/** What the checker has said about one file. */
export interface Answers {
  stamps: Stamps;
  /** By line and column. */
  types: Record<string, CheckedType>;
}

// A file's questions come one after another.
let last: { file: string; answers: Answers } | undefined;

/** A file's answers, if nothing that went into them has changed. */
export function readAnswers(file: string, typescript: string): Answers | undefined {
  try {
    if (last?.file !== file)
      last = { file, answers: JSON.parse(fs.readFileSync(pathFor(file), 'utf8')) as Answers };
    const { answers } = last;
    return typescript in answers.stamps && areCurrent(answers.stamps) ? answers : undefined;
  } catch {
    return undefined;
  }
}

export function writeAnswers(file: string, answers: Answers): void {
  last = { file, answers };
  const path = pathFor(file);
  const draft = `${path}.${randomUUID()}`;
  try {
    fs.mkdirSync(dirname(draft), { recursive: true });
    fs.writeFileSync(draft, JSON.stringify(answers));
    fs.renameSync(draft, path);
  } catch {
    // A read-only or full disk costs only the time to ask again.
    fs.rm(draft, { force: true }, () => {});
  }
}

/** The code that writes an answer. As one of its inputs, it stands for the format's version. */
export function ownCode(): string[] {
  return ['loader/checker', 'loader/signatures'].flatMap((name) => {
    const folder = join(OWN_FOLDER, name);
    return fs
      .readdirSync(folder)
      .flatMap((each) => (each.endsWith('.js') ? join(folder, each) : []));
  });
}

/** In the nearest node_modules, which a file that has a TypeScript to ask has too. */
function pathFor(file: string): string {
  const folders = createRequire(file).resolve.paths('typescript') ?? [];
  const packages = folders.find((folder) => fs.existsSync(folder)) ?? folders[0]!;
  return join(packages, '.cache/decotool', `${hashOf(file)}.types.json`);
}
