import type { ArgumentLimits, Parameters, Parsed, Refused } from '../../core/parameters.js';
import { isRecord, setOwn } from '../../core/types.js';
import { ownValue } from '../dialects/references.js';
import { depthOf, type Plan } from '../plan/plan.js';
import { copyInput } from './copy-input.js';
import { decode, type Decoded } from './decode.js';
import { isTooLong, nestsDeeper, tooDeep, tooLarge } from './limits.js';
import type { Data } from './read-field.js';
import { readerOf } from './read.js';
import { type Note, type Reader, Reading } from './reading.js';
import { issueLines, MAX_ISSUES, refusal, repairLines, shown } from './refusal.js';

/** Decides on a value that the plan has read, where the plan doesn't enforce every rule. */
export interface FinalCheck {
  /**
   * When the reading is `full`, the value is only what was read so far. If the issues in it are
   * false alarms, the outcome is `undefined`, and the check is asked again with all of it.
   */
  (value: object, reading: Reading): Outcome | undefined | Promise<Outcome | undefined>;
}

export type Outcome = { ok: true; value: object } | Refused;

/** The path of a call's arguments: decode, limit, read (repair and validate), then fill defaults. */
export function parserOf(plan: Plan, finalCheck?: FinalCheck): Parameters['parse'] {
  // Made on the first call, so that registering a tool stays cheap.
  let read: Reader | undefined;
  let planDepth = Infinity;

  function validate(
    decoded: Decoded,
    limits: ArgumentLimits,
    maxIssues: number,
  ): Parsed | Promise<Parsed> {
    const { argumentDepth } = limits;
    // What fits a shallow plan is shallow, so it needs measuring only if it doesn't fit.
    const mayBeDeep = planDepth > argumentDepth;
    if (mayBeDeep && isTooDeep(decoded, limits)) return tooDeep(limits);

    const reading = new Reading(decoded.json, argumentDepth, maxIssues);
    const value = read!(decoded.value, reading) as object;
    if (reading.notes.length === 0 && !finalCheck)
      return { ok: true, value, repairs: decoded.repairs };

    // JSON text inside a string is measured once it is decoded.
    const deep = mayBeDeep
      ? reading.repairs > 0 && nestsDeeper(value, argumentDepth)
      : isTooDeep(decoded, limits);
    if (deep) return tooDeep(limits);

    return finish((finalCheck ?? planOutcome)(value, reading), reading, decoded, limits);
  }

  function finish(
    outcome: ReturnType<FinalCheck>,
    reading: Reading,
    decoded: Decoded,
    limits: ArgumentLimits,
  ): Parsed | Promise<Parsed> {
    if (outcome instanceof Promise)
      return outcome.then((settled) => finish(settled, reading, decoded, limits));
    return outcome
      ? conclude(outcome, reading, decoded.repairs)
      : validate(decoded, limits, Infinity);
  }

  return (input, limits) => {
    if (!read) {
      read = readerOf(plan);
      planDepth = finalCheck ? Infinity : depthOf(plan);
    }
    const decoded = decodeInput(input, limits);
    if (!decoded.ok) return decoded;
    if (isRecord(decoded.value)) return validate(decoded, limits, MAX_ISSUES);
    if (isTooDeep(decoded, limits)) return tooDeep(limits);
    return refusal([`arguments: expected one JSON object, got ${shown(decoded.value)}`], false);
  };
}

/** Reads one value that is decoded already: a part of the arguments, or a result. */
export function checkValue(
  value: unknown,
  plan: Plan,
  finalCheck: FinalCheck | undefined,
  startReading: (maxIssues: number) => Reading,
): Parsed | Promise<Parsed> {
  function attempt(maxIssues: number): Parsed | Promise<Parsed> {
    const reading = startReading(maxIssues);
    const finish = (outcome: Outcome | undefined): Parsed | Promise<Parsed> =>
      outcome ? conclude(outcome, reading, undefined) : attempt(Infinity);
    const read = readerOf(plan)(value, reading) as object;
    const outcome = (finalCheck ?? planOutcome)(read, reading);
    return outcome instanceof Promise ? outcome.then(finish) : finish(outcome);
  }
  return attempt(MAX_ISSUES);
}

/** A value that didn't come as text was measured when it was copied. */
function isTooDeep({ json, value }: Decoded, { argumentDepth }: ArgumentLimits): boolean {
  return json !== undefined && json.length > 2 * argumentDepth && nestsDeeper(value, argumentDepth);
}

export function decodeInput(input: unknown, limits: ArgumentLimits): Decoded | Refused {
  let decoded: Decoded | Refused;
  if (typeof input !== 'string') decoded = copyInput(input ?? {}, limits);
  else decoded = isTooLong(input, limits) ? tooLarge(limits) : decode(input);
  if (!decoded.ok || decoded.value !== null) return decoded;
  return { ...decoded, value: {}, repairs: ['read empty arguments as {}'] };
}

/** The outcome of the plan alone, once its async rules have answered. */
export function planOutcome(value: object, reading: Reading): Outcome | Promise<Outcome> {
  if (reading.waits) return settle(reading).then(() => planOutcome(value, reading));
  return reading.issues > 0
    ? refusal(issueLines(reading.notes), reading.full)
    : { ok: true, value };
}

async function settle(reading: Reading): Promise<void> {
  const answers: Promise<void>[] = [];
  const collect = (notes: Note[]): void => {
    for (const note of notes) {
      if (note.kind === 'at') collect(note.notes);
      if (note.kind !== 'pending') continue;
      answers.push(
        note.answer.then((record) => {
          if (reading.full || !notes.includes(note)) return;
          const trial = reading.attempt(() => record(reading), undefined);
          reading.issues += trial.issues;
          reading.repairs += trial.repairs;
          notes.splice(notes.indexOf(note), 1, ...trial.notes);
        }),
      );
    }
  };
  collect(reading.notes);
  reading.waits = false;
  await Promise.all(answers);
}

function conclude(outcome: Outcome, reading: Reading, earlier: string[] | undefined): Parsed {
  const repairs =
    reading.repairs === 0 ? earlier : [...(earlier ?? []), ...repairLines(reading.notes)];
  if (!outcome.ok) return repairs?.length ? { ...outcome, repairs } : outcome;
  const box = { value: outcome.value };
  fillIn(box, [{ kind: 'at', key: 'value', notes: reading.notes }]);
  return { ok: true, value: box.value, repairs };
}

/** Puts in the defaults and outputs that had to wait until everything was validated. */
function fillIn(holder: unknown, notes: Note[]): void {
  if (typeof holder !== 'object' || holder === null) return;
  for (const outer of notes) {
    if (outer.kind !== 'at') continue;
    const key = String(outer.property ?? outer.key);
    for (const note of outer.notes) {
      if (note.kind === 'output') setOwn(holder as Data, key, note.value);
      if (note.kind === 'default' && !Object.hasOwn(holder, key))
        setOwn(holder as Data, key, structuredClone(note.value));
    }
    fillIn(ownValue(holder, key), outer.notes);
  }
}
