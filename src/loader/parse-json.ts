import type { ParseError } from 'jsonc-parser';
import { ConfigError, messageOf } from '../core/errors.js';
import { clip, printable } from '../core/text.js';

/** What would have been right, by the name of the fault. */
const EXPECTED: Record<string, string> = {
  InvalidSymbol: 'a value, or a key in double quotes',
  InvalidNumberFormat: 'a number',
  UnexpectedEndOfNumber: 'a number',
  PropertyNameExpected: 'a key in double quotes',
  ColonExpected: 'a colon',
  CommaExpected: 'a comma',
  CloseBraceExpected: 'a comma or }',
  CloseBracketExpected: 'a comma or ]',
  EndOfFileExpected: 'nothing more',
  InvalidCommentToken: 'no comments',
  UnexpectedEndOfComment: 'no comments',
  UnexpectedEndOfString: 'a closing quote for this string',
  InvalidUnicode: 'four hex digits after \\u in this string',
  InvalidEscapeCharacter: 'each backslash in this string to be doubled, or to start an escape',
  InvalidCharacter: 'the control characters in this string to be escaped',
};

/** Parses a person's JSON file, or the part of one that starts at `firstLine`. A fault gets its place. */
export async function parseJson(text: string, source: string, firstLine = 1): Promise<unknown> {
  try {
    return JSON.parse(text);
  } catch (cause) {
    // The search recurses, so it can overflow on a text that JSON.parse got through.
    const fault = await findFault(text).catch(() => undefined);
    const lines = text.slice(0, fault?.at).split('\n');
    const place = fault ? `:${firstLine + lines.length - 1}:${lines.at(-1)!.length + 1}` : '';
    const problem = printable(fault?.problem ?? messageOf(cause));
    throw new ConfigError(`${source}${place}: this isn't valid JSON. ${problem}.`, { cause });
  }
}

/** JSON.parse gives no position for some faults. */
async function findFault(text: string): Promise<{ at: number; problem: string } | undefined> {
  const { parseTree, printParseErrorCode } = await import(
    /* webpackMode: 'eager' */ 'jsonc-parser'
  );
  const errors: ParseError[] = [];
  parseTree(text, errors, { disallowComments: true });
  if (!errors[0]) return undefined;

  const { error, offset, length } = errors[0];
  const name = printParseErrorCode(error);
  const isCutOff = offset + (name.startsWith('UnexpectedEnd') ? length : 0) >= text.length;
  const rest = text.slice(offset, offset + 21).split('\n')[0]!;
  const found = isCutOff ? 'the text ends' : `found ${clip(rest, 20)}`;
  const fix =
    /^[\]}]/.test(rest) && text.slice(0, offset).trimEnd().endsWith(',')
      ? '. Remove the comma before it'
      : '';
  return { at: offset, problem: `Expected ${EXPECTED[name] ?? 'a value'}, but ${found}${fix}` };
}
