import { loadAjvFormats } from '../on-demand.cjs';
import type { Check } from './plan.js';

type Test = (value: never) => boolean;
type Format = true | RegExp | Test | { type?: string; validate: RegExp | Test };

const EXPECTED: Record<string, string> = {
  date: 'a real date as YYYY-MM-DD',
  'date-time': 'a real date-time as YYYY-MM-DDThh:mm:ssZ, or with an offset',
  time: 'a time as hh:mm:ssZ, or with an offset',
  duration: 'an ISO 8601 duration such as P1DT2H',
  email: 'an email address',
  uri: 'an absolute URI',
  uuid: 'a UUID',
};

let formats: Record<string, Format> | undefined;

/** The formats that Ajv knows. Their file loads without Ajv itself. */
export function knownFormats(): Record<string, Format> {
  if (formats) return formats;
  const { fullFormats } = loadAjvFormats() as { fullFormats: Record<string, Format> };
  return (formats = { ...fullFormats, url: linearUrlTest(fullFormats['url'] as RegExp) });
}

/** Ajv's expression tries every colon as the start of a password, and every `@` before a space. */
function linearUrlTest({ source, flags }: RegExp): Test {
  const url = new RegExp(source.replace(String.raw`\S+(?::\S*)?@`, String.raw`\S+@`), flags);
  return (value: string) => !/\s/.test(value) && url.test(value);
}

/** The check of a format on a type. An unknown format is only a hint, and has none. */
export function formatCheck(name: string, type: 'string' | 'number'): Check | undefined {
  const format = Object.hasOwn(knownFormats(), name) ? knownFormats()[name]! : true;
  if (format === true) return undefined;
  const { validate, type: formatType = 'string' } =
    'validate' in format ? format : { validate: format };
  if (formatType !== type) return undefined;
  return {
    test: validate instanceof RegExp ? (value: string) => validate.test(value) : validate,
    expected: EXPECTED[name] ?? `the format ${name}`,
  };
}

const DAY = /^(\d{4})-?(\d\d)-?(\d\d)(?!\d)/;
const DAYS_IN_MONTH = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/** Whether text starts with a calendar date that doesn't exist, such as 2026-02-31. */
export function namesNoDay(text: string): boolean {
  const found = DAY.exec(text);
  if (!found) return false;
  const [year, month, day] = [Number(found[1]), Number(found[2]), Number(found[3])];
  const leapDay = month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  return day < 1 || day > (leapDay ? 29 : (DAYS_IN_MONTH[month - 1] ?? 0));
}
