import { sameJson } from '../../ui/json-text.js';
import { count } from '../../ui/wording.js';
import type { DecisionView, Person } from './protocol.js';

export type Tone = 'good' | 'bad' | 'wait' | 'plain';

/** A sentence about how something stands, and its colour. */
export interface Said {
  text: string;
  tone: Tone;
}

const INVISIBLE = /[^\P{Cc}\n\t]|[\p{Cf}\u2028\u2029]/gu;
const UNDER_WAY = ['IN_PROGRESS', 'APPROVAL_REQUIRED', 'INPUT_REQUIRED'];
const IN_DOUBT = ['OUTCOME_UNKNOWN', 'TIMEOUT', 'INTERNAL_ERROR', 'INVALID_RESULT'];
const MINUTE_MS = 60_000;

/** Spells out the characters that hide or reorder text, so that what is read is what runs. */
export function visible(text: string): string {
  const spell = (found: string): string => found.codePointAt(0)!.toString(16).padStart(4, '0');
  return text.replace(INVISIBLE, (found) => `[U+${spell(found).toUpperCase()}]`);
}

/** `return_order` and `returnOrder` both read "Return order". */
export function inWords(name: string): string {
  const spaced = visible(name)
    .replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (capital) => ` ${capital.toLowerCase()}`)
    .replace(/(?<=[^_])_(?=[^_])/g, ' ');
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

export function nameOf(person: Person | undefined): string {
  if (!person) return 'a guest';
  return visible(person.tenant === undefined ? person.id : `${person.id} (${person.tenant})`);
}

export function namesOf(ids: readonly string[], me: string): string {
  return new Intl.ListFormat('en').format(ids.map((id) => (id === me ? 'you' : visible(id))));
}

export function timeLeft(ms: number): string {
  const minutes = Math.floor(ms / MINUTE_MS);
  if (minutes < 1) return 'Under a minute left';
  if (minutes < 120) return `${count(minutes, 'minute')} left`;
  const hours = Math.floor(minutes / 60);
  return `${hours < 48 ? count(hours, 'hour') : count(Math.floor(hours / 24), 'day')} left`;
}

/** What has become of a request that no longer waits. `asked` is the JSON of the arguments on its card. */
export function endingOf(fate: DecisionView, asked: string, me: string): Said {
  const { text, tone } = whatHappened(fate, asked, me);
  return fate.isLate
    ? { text: `Your answer came too late and changed nothing. ${text}`, tone: 'wait' }
    : { text, tone };
}

function changesIn(approved: string, asked: string): string {
  const [now, before] = [approved, asked].map((text) => new Map(Object.entries(JSON.parse(text))));
  const changes = [...new Set([...before!.keys(), ...now!.keys()])]
    .filter((key) => !sameJson(now!.get(key), before!.get(key)))
    .map((key) => `${inWords(key)}: ${visible(JSON.stringify(now!.get(key)) ?? 'removed')}`);
  return changes.length > 0 ? ` with changes (${changes.join(', ')})` : '';
}

function whatHappened(fate: DecisionView, asked: string, me: string): Said {
  const { status, by, reason, failure } = fate;
  const who = by.length > 0 ? ` by ${namesOf(by, me)}` : '';
  const approved = `Approved${who}${changesIn(fate.arguments ?? asked, asked)}`;
  const say = (tone: Tone, text: string): Said => ({ tone, text });
  if (status === 'expired') return say('plain', 'It expired before it was decided.');
  if (status === 'denied')
    return say(
      'plain',
      `${who ? 'Denied' : 'Withdrawn'}${who}${reason ? `: ${visible(reason)}` : '.'}`,
    );
  if (status === 'replaced')
    return say('wait', 'Its details changed, so nothing ran. A new request is waiting below.');
  if (status === 'running') return say('wait', `${approved}. There is no result yet.`);
  if (!failure) return say('good', `${approved}, and carried out.`);
  if (UNDER_WAY.includes(failure.code))
    return say('good', `${approved}. It has started, and isn’t finished yet.`);
  if (IN_DOUBT.includes(failure.code))
    return say(
      'bad',
      `${approved}, but it broke off, and may have taken effect. Tell an operator.`,
    );
  return say('bad', `${approved}, but it didn’t succeed. ${visible(failure.message)}`);
}
