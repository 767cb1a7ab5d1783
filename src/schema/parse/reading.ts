import { NumberLiterals } from './number-literals.js';

/** The programmer's own words for a failure. `owner` is the object that holds the field. */
export type Message = (value: unknown, owner: object) => string | undefined;

/** Checks a value, and gives it as the tool will get it. It never changes what it is given. */
export type Reader = (value: unknown, reading: Reading) => unknown;

export type Key = string | number;

/** Without a value, the field is missing. */
export interface Issue {
  kind: 'issue';
  expected: string;
  value: unknown;
  message: Message | undefined;
  /** It stands even if a library takes the value, as one would a rounded number. */
  certain?: boolean;
  /** The length limit that the value broke. */
  limit?: number;
  /** The whole line, with its own path, from a schema inside the plan. */
  line?: string;
}

/** A key that its object doesn't have. */
export interface Undeclared {
  kind: 'undeclared';
  declared: readonly string[];
}

/**
 * What was found on the way. A reader doesn't know its path: its caller wraps its notes in an `at`
 * afterwards, so valid input pays nothing for paths.
 */
export type Note =
  | Issue
  | Undeclared
  | { kind: 'repair'; text: string }
  /** It is put in once everything is validated: a default where there is no value, an output anyway. */
  | { kind: 'default' | 'output'; value: unknown }
  | { kind: 'pending'; answer: Promise<(reading: Reading) => void> }
  | { kind: 'at'; key: Key; owner?: object | undefined; property?: Key | undefined; notes: Note[] };

/** What a reader gave and noted, set aside until it is known to be wanted. */
export interface Trial {
  value: unknown;
  notes: Note[];
  issues: number;
  repairs: number;
}

export const EXACT_NUMBER = `a number that can be held exactly (integers up to ±${Number.MAX_SAFE_INTEGER})`;
const MAX_LAYERS = 8;

/** The findings of one call. */
export class Reading {
  notes: Note[] = [];
  issues = 0;
  repairs = 0;
  /** Whether the values may be dates and instances that were read before. */
  rereading = false;
  /** Whether a transform made them, so that an instance has to be checked again. */
  transformed = false;
  /** Whether a value of the wrong type may be repaired. A tool's result may not. */
  repairing = true;
  /** Whether an async rule has yet to answer. */
  waits = false;
  /** Whether text has been turned into a `Date`. */
  madeDates = false;
  /** How many trials are under way. */
  trials = 0;
  /** What each union and intersection made of each value, so that nested ones take linear time. */
  #outcomes: Map<Reader, Map<unknown, Trial>> | undefined = undefined;
  #layers = 0;
  #literals: NumberLiterals | undefined = undefined;

  constructor(
    readonly source: string | undefined,
    readonly maxDepth: number,
    readonly maxIssues: number,
    readonly outer?: Reading,
  ) {}

  /** Whether looking for more issues is pointless. */
  get full(): boolean {
    return this.issues >= this.maxIssues;
  }

  get literals(): NumberLiterals {
    return (this.#literals ??= this.outer?.literals ?? new NumberLiterals(this.source));
  }

  /** It gives the value back, so that a reader can return it. */
  refuse(expected: string, value: unknown, message?: Message): unknown {
    return this.add({ kind: 'issue', expected, value, message });
  }

  refuseInexact(value: number): unknown {
    return this.add({
      kind: 'issue',
      expected: EXACT_NUMBER,
      value,
      message: undefined,
      certain: true,
    });
  }

  add(issue: Issue): unknown {
    this.issues++;
    this.notes.push(issue);
    return issue.value;
  }

  refuseKey(key: string, declared: readonly string[]): void {
    this.issues++;
    this.notes.push({
      kind: 'at',
      key,
      notes: [{ kind: 'undeclared', declared }],
    });
  }

  repair(text: string): void {
    this.repairs++;
    this.notes.push({ kind: 'repair', text });
  }

  /** Files the notes from `start` on under a key. */
  nest(start: number, key: Key, owner?: object, property?: string): void {
    const notes = this.notes.length === start + 1 ? [this.notes.pop()!] : this.notes.splice(start);
    this.notes.push({ kind: 'at', key, owner, property, notes });
  }

  /** Notes what is known only later. */
  wait(answer: Promise<(reading: Reading) => void>): void {
    // Nobody awaits the answer for a union's option that wasn't chosen.
    answer.catch(() => {});
    this.waits = true;
    this.notes.push({ kind: 'pending', answer });
  }

  /** Reads without keeping what is found. */
  attempt(read: Reader, input: unknown): Trial {
    const { notes, issues, repairs } = this;
    this.notes = [];
    this.issues = this.repairs = 0;
    this.trials++;
    try {
      const value = read(input, this);
      return { value, notes: this.notes, issues: this.issues, repairs: this.repairs };
    } finally {
      this.trials--;
      this.notes = notes;
      this.issues = issues;
      this.repairs = repairs;
    }
  }

  /** Inside a trial, the same value comes back once for each option or part, and is read only once. */
  once(read: Reader, value: unknown): unknown {
    if (this.trials === 0) return read(value, this);
    const nests = typeof value === 'string' ? /^\s*[{["`]/.test(value) : typeof value === 'object';
    if (!nests || value === null) return read(value, this);
    this.#outcomes ??= new Map();
    const outcomes = this.#outcomes.get(read) ?? new Map<unknown, Trial>();
    this.#outcomes.set(read, outcomes);
    const trial = outcomes.get(value) ?? this.attempt(read, value);
    outcomes.set(value, trial);
    return this.adopt(trial);
  }

  adopt(trial: Trial): unknown {
    for (const note of trial.notes) this.notes.push(note);
    this.issues += trial.issues;
    this.repairs += trial.repairs;
    return trial.value;
  }

  /** Whether another wrapper or encoding may come off. They hide depth, so they are limited. */
  get mayUnwrap(): boolean {
    return this.repairing && this.#layers < MAX_LAYERS;
  }

  /** Reads what was inside a wrapper or an encoding. */
  unwrap(repair: string, read: Reader, inner: unknown): unknown {
    this.repair(repair);
    this.#layers++;
    try {
      return read(inner, this);
    } finally {
      this.#layers--;
    }
  }

  /** Reads what a reader or a transform gave. */
  reread(read: Reader, value: unknown, from: 'reader' | 'transform'): unknown {
    const { rereading, transformed } = this;
    this.rereading = true;
    this.transformed ||= from === 'transform';
    try {
      return read(value, this);
    } finally {
      this.rereading = rereading;
      this.transformed = transformed;
    }
  }
}

export type Visitor = (note: Note, path: readonly Key[]) => void;

/** Visits each note with its path, which is only good until the visitor returns. */
export function visitNotes(notes: Note[], visit: Visitor, path: Key[] = []): void {
  for (const note of notes) {
    if (note.kind === 'at') {
      path.push(note.key);
      visitNotes(note.notes, visit, path);
      path.pop();
    } else {
      visit(note, path);
    }
  }
}
