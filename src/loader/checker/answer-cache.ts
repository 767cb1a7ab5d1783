import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { CheckedType, TypeShape } from '../../core/signature.js';
import { OWN_FOLDER } from '../file-kinds.js';
import { hashOf } from '../read-text.js';
import { areCurrent, type Stamps } from './file-stamps.js';

/** What the checker has said about one file. */
export interface Answers {
  stamps: Stamps;
  /** By line and column. */
  types: Record<string, CheckedType>;
}

/** A file's answers share many definitions, so each is kept once and referred to by its index. */
interface Stored {
  stamps: Stamps;
  types: Record<
    string,
    Omit<CheckedType, 'definitions'> & { uses: [name: string, index: number][] }
  >;
  definitions: TypeShape[];
}

// A file's questions come one after another.
let last: { file: string; answers: Answers } | undefined;
const unwritten = new Map<string, Answers>();

/** A file's answers, if nothing that went into them has changed. */
export function readAnswers(file: string, typescript: string): Answers | undefined {
  try {
    if (last?.file !== file) last = { file, answers: unwritten.get(file) ?? load(file) };
    const { answers } = last;
    return typescript in answers.stamps && areCurrent(answers.stamps) ? answers : undefined;
  } catch {
    return undefined;
  }
}

/** They reach the disk once this run of questions is over. */
export function writeAnswers(file: string, answers: Answers): void {
  last = { file, answers };
  if (!unwritten.has(file)) void Promise.resolve(file).then(save);
  unwritten.set(file, answers);
}

function load(file: string): Answers {
  const { stamps, types, definitions } = JSON.parse(
    fs.readFileSync(pathFor(file), 'utf8'),
  ) as Stored;
  const entries = Object.entries(types).map(([place, { uses, ...checked }]) => {
    const named = uses.map(([name, index]) => [name, definitions[index]]);
    return [
      place,
      { ...checked, ...(uses.length > 0 && { definitions: Object.fromEntries(named) }) },
    ];
  });
  return { stamps, types: Object.fromEntries(entries) as Answers['types'] };
}

function save(file: string): void {
  const { stamps, types } = unwritten.get(file)!;
  unwritten.delete(file);
  const stored: Stored = { stamps, types: {}, definitions: [] };
  const indexes = new Map<string, number>();
  const indexOf = (shape: TypeShape): number => {
    const text = JSON.stringify(shape);
    if (!indexes.has(text)) indexes.set(text, stored.definitions.push(shape) - 1);
    return indexes.get(text)!;
  };
  for (const [place, { definitions = {}, ...checked }] of Object.entries(types)) {
    stored.types[place] = {
      ...checked,
      uses: Object.entries(definitions).map(([name, shape]) => [name, indexOf(shape)]),
    };
  }
  const path = pathFor(file);
  const draft = `${path}.${randomUUID()}`;
  try {
    fs.mkdirSync(dirname(draft), { recursive: true });
    fs.writeFileSync(draft, JSON.stringify(stored));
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
