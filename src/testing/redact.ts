import { isRecord } from '../core/types.js';

const REDACTED = '[redacted]';
/** The keys of well-known providers, bearer tokens, and the password in a URL. */
const KEY_SHAPES = [
  /\b(?:sk-|gsk_|xai-|AIza|gh[pousr]_)[\w-]{16,}/g,
  /(?<=\bBearer )[\w.~+/=-]{16,}/g,
  /(?<=:\/\/[^\s/:@"]{1,100}:)[^\s/@"]+(?=@)/g,
];
const SECRET_VARIABLE = /(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD)$/i;
/** A shorter value is a placeholder such as "test", and would match ordinary words. */
const SHORTEST_VARIABLE = 12;

export type Redact = <T>(value: T) => T;

/** Makes a function that copies plain data with its secrets masked. */
export function redactor(secrets: readonly (string | undefined)[] = []): Redact {
  const fromEnvironment = Object.entries(process.env)
    .filter(([name, value = '']) => SECRET_VARIABLE.test(name) && value.length >= SHORTEST_VARIABLE)
    .map(([, value]) => value);
  const known = [...secrets, ...fromEnvironment]
    // Arguments and results are JSON text, where a secret appears escaped.
    .flatMap((secret) => (secret ? [secret, JSON.stringify(secret).slice(1, -1)] : []))
    .sort((one, other) => other.length - one.length);

  const redact = (value: unknown): unknown => {
    if (typeof value === 'string') {
      return [...known, ...KEY_SHAPES].reduce<string>(
        (text, secret) => text.replaceAll(secret, REDACTED),
        value,
      );
    }
    if (Array.isArray(value)) return value.map(redact);
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, redact(item)]));
  };
  return redact as Redact;
}
