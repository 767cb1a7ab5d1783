import { statSync } from 'node:fs';
import { ConfigError } from '../core/errors.js';
import { readTextFile } from './text-file.js';

const ENV_FILE = '.env';
const SKIPPED = /\s*(?:#.*\s*)*/y;
const NAME = /(?:export[ \t]+)?[\w.-]+/y;
const EQUALS = /[ \t]*=[ \t]*|:[ \t]+/y;
const QUOTE = /["'`]/y;
const REST_OF_LINE = /.*/y;

/** Adds the variables in `.env` to the environment. One that is already set keeps its value. */
export async function loadEnvFile(): Promise<void> {
  // Python's virtual environments are often folders with this name.
  if (statSync(ENV_FILE, { throwIfNoEntry: false })?.isDirectory() ?? true) return;
  const text = await readTextFile(ENV_FILE);
  checkSyntax(text);
  const { default: dotenv } = await import('dotenv');
  for (const [name, value] of Object.entries(dotenv.parse(text))) process.env[name] ??= value;
}

/** dotenv skips what it can't read, and a setting would then go missing without a word. */
function checkSyntax(text: string): void {
  let at = 0;
  const take = (pattern: RegExp): boolean => {
    pattern.lastIndex = at;
    if (!pattern.test(text)) return false;
    at = pattern.lastIndex;
    return true;
  };

  while (take(SKIPPED) && at < text.length) {
    if (!take(NAME)) throw damaged(text, at, 'expected NAME=value. Start a comment with #.');
    if (!take(EQUALS)) throw damaged(text, at, 'expected = after the name. Write NAME=value.');
    const opening = at;
    if (/[‘’“”]/.test(text.charAt(at))) {
      throw damaged(text, at, 'this is a curly quote. Use a straight one, or none.');
    }
    if (!take(QUOTE)) {
      take(REST_OF_LINE);
      continue;
    }
    const quote = text.charAt(opening);
    if (!take(restOfQuoted(quote))) {
      throw damaged(text, opening, `this ${quote} needs a matching one at the end of the value.`);
    }
  }
}

/** A quoted value may span lines if its inner quotes are escaped. On one line they needn't be. */
function restOfQuoted(quote: string): RegExp {
  return new RegExp(String.raw`(?:(?:\\${quote}|[^${quote}])*|.*)${quote}[ \t]*(?:#.*)?$`, 'my');
}

/** The message never quotes the line, which may hold a secret. */
function damaged(text: string, offset: number, problem: string): ConfigError {
  const lines = text.slice(0, offset).split('\n');
  return new ConfigError(`${ENV_FILE}:${lines.length}:${lines.at(-1)!.length + 1}: ${problem}`);
}
