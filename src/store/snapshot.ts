import { ConfigError } from '../core/errors.js';
import { clip } from '../core/text.js';
import type { StateSpec } from '../core/tool.js';
import { isRecord, type Json } from '../core/types.js';
import { CodecError } from './codec.js';
import { openState, sealState } from './state-codec.js';

const FORMAT = 'decotool-state';
const VERSION = 1;

/** Every tool's state in one session, as plain JSON. */
export interface StateSnapshot {
  format: typeof FORMAT;
  version: number;
  /** By state key. A state that no call has touched is left out. */
  states: { [key: string]: Json };
}

export function makeSnapshot(states: [key: string, tree: Json][]): StateSnapshot {
  const sorted = states.toSorted(([a], [b]) => (a < b ? -1 : 1));
  return { format: FORMAT, version: VERSION, states: structuredClone(Object.fromEntries(sorted)) };
}

/** Checks a whole snapshot, and gives a private copy of each state in it. */
export function readSnapshot(
  snapshot: unknown,
  specs: ReadonlyMap<string, StateSpec>,
  stateBytes: number,
  source: string,
): Map<string, Json> {
  const refuse = (problem: string): ConfigError =>
    new ConfigError(`${source}: ${problem} Nothing was loaded.`);
  if (!isRecord(snapshot) || snapshot.format !== FORMAT) {
    throw refuse(
      `this isn't a state snapshot, which has "format": "${FORMAT}". saveState writes one.`,
    );
  }
  if (snapshot.version !== VERSION) {
    const fix =
      Number(snapshot.version) > VERSION ? ' A newer release wrote it: upgrade decotool.' : '';
    throw refuse(
      `its format version is ${JSON.stringify(snapshot.version)}, not ${VERSION}.${fix}`,
    );
  }
  if (!isRecord(snapshot.states)) throw refuse('"states" must be an object, by state key.');

  const states = new Map<string, Json>();
  for (const [key, tree] of Object.entries(snapshot.states)) {
    const spec = specs.get(key);
    if (!spec) {
      throw refuse(
        `no tool has the state key ${JSON.stringify(clip(key, 255))}. Add its toolset, or rename or ` +
          `remove the key. The keys are: ${[...specs.keys()].join(', ') || '(none)'}.`,
      );
    }
    try {
      states.set(key, sealState(openState(spec, tree as Json), stateBytes));
    } catch (error) {
      if (error instanceof CodecError) throw refuse(`${error.describe(`states.${key}`)}.`);
      if (error instanceof RangeError) throw refuse(`states.${key} is nested too deeply.`);
      throw error;
    }
  }
  return states;
}
