import type { Key, Note, Reader } from './reading.js';

type Nested = Note & { kind: 'at' };

/** Each part reads what the one before it gave, up to the first that fails. */
export function intersectionReader(parts: Reader[]): Reader {
  const read: Reader = (input, reading) => {
    const start = reading.notes.length;
    let value = input;
    for (const part of parts) {
      const trial = reading.attempt(part, value);
      reading.adopt(trial);
      // An unchanged value keeps its identity, so that the next part finds its children read already.
      if (trial.issues > 0 || trial.repairs > 0 || reading.madeDates) value = trial.value;
      if (trial.issues > 0) break;
    }
    for (const note of merged(reading.notes.splice(start))) reading.notes.push(note);
    return value;
  };
  return (value, reading) => reading.once(read, value);
}

/** Parts that share a child bring the same notes, which would double at every level. */
function merged(notes: Note[]): Note[] {
  const result: Note[] = [];
  const indexOfKey = new Map<Key, number>();
  for (const note of new Set(notes)) {
    const index = note.kind === 'at' ? indexOfKey.get(note.key) : undefined;
    if (note.kind === 'at' && index !== undefined) {
      result[index] = {
        ...note,
        notes: merged([...(result[index] as Nested).notes, ...note.notes]),
      };
      continue;
    }
    if (note.kind === 'at') indexOfKey.set(note.key, result.length);
    result.push(note);
  }
  return result;
}
