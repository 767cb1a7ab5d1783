// A person edits the arguments as they were shown, which have been through the tool's transforms.
// What they leave alone must not go through those again.
import { concealed, MASK } from '../core/mask.js';
import type { ArgumentLimits } from '../core/parameters.js';
import { isRecord } from '../core/types.js';
import type { ApprovalRecord } from '../effects/approval-records.js';
import type { Edit } from '../jobs/parent.js';
import { nestsDeeper } from '../schema/parse/limits.js';
import { fieldOf, isSame, repaired } from './stored-arguments.js';

/** A person's edit, or undefined if they changed nothing. One that can't be read is left for the parser to refuse. */
export function editOf(
  request: ApprovalRecord,
  given: object | string | undefined,
  limits: ArgumentLimits,
): Edit | undefined {
  if (given === undefined) return undefined;
  const sent = repaired(given, limits);
  if (!isRecord(sent) || nestsDeeper(sent, limits.argumentDepth))
    return { input: given, args: undefined };
  const args = request.mask
    ? (unmasked(sent, concealed(request).args, request.args) as object)
    : sent;
  if (isSame(args, request.args)) return undefined;

  const asInput = (edited: unknown, shown: unknown, written: unknown): unknown => {
    if (written !== undefined && isSame(edited, shown)) return structuredClone(written);
    // The model may have written an object as JSON text.
    const input = typeof written === 'string' ? repaired(written, limits) : written;
    if (Array.isArray(edited) && Array.isArray(shown) && Array.isArray(input))
      return edited.map((item, index) => {
        const place = placeAmong(shown, edited, index);
        return asInput(item, shown[place], input[place]);
      });
    if (!isRecord(edited) || !isRecord(shown)) return edited;
    return Object.fromEntries(
      Object.entries(edited).map(([key, value]) => [
        key,
        asInput(value, fieldOf(shown, key), fieldOf(input, key)),
      ]),
    );
  };
  return { input: asInput(args, request.args, repaired(request.input, limits)), args };
}

/** Puts back each value whose mask the person has left as it was shown. */
function unmasked(edited: unknown, shown: unknown, real: unknown): unknown {
  if (edited === MASK && shown === MASK) return structuredClone(real);
  if (Array.isArray(edited) && Array.isArray(shown))
    return edited.map((item, index) => {
      const place = placeAmong(shown, edited, index);
      return unmasked(item, shown[place], fieldOf(real, place));
    });
  if (!isRecord(edited)) return edited;
  return Object.fromEntries(
    Object.entries(edited).map(([key, value]) => [
      key,
      unmasked(value, fieldOf(shown, key), fieldOf(real, key)),
    ]),
  );
}

/** Whether all that an edit left as it was shown has come out of the parser that way. */
export function leavesTheRest(edited: unknown, shown: unknown, parsed: unknown): boolean {
  if (isSame(edited, shown)) return isSame(parsed, shown);
  if (Array.isArray(edited) && Array.isArray(shown))
    return edited.every((item, index) =>
      leavesTheRest(item, shown[placeAmong(shown, edited, index)], fieldOf(parsed, index)),
    );
  if (!isRecord(edited) || !isRecord(shown)) return true;
  return Object.entries(edited).every(([key, value]) =>
    leavesTheRest(value, fieldOf(shown, key), fieldOf(parsed, key)),
  );
}

/** Which of the shown items an edited one is, though others may have been added, removed or moved. */
function placeAmong(shown: readonly unknown[], edited: readonly unknown[], index: number): number {
  const item = edited[index];
  if (isSame(item, shown[index])) return index;
  const likeness = (other: unknown): number => {
    if (isSame(item, other)) return Infinity;
    return isRecord(item)
      ? Object.keys(item).filter((key) => isSame(item[key], fieldOf(other, key))).length
      : 0;
  };
  const scores = shown.map(likeness);
  return scores.reduce((best, score, place) => (score > (scores[best] ?? 0) ? place : best), index);
}
