// Libraries skip a line that they can't read, and a setting would then go missing without a word.
import { statSync } from 'node:fs';
import { ConfigError } from '../core/errors.js';
import { readTextFile } from './text-file.js';

const ENV_FILE = '.env';
const SKIPPED = /\s*(?:#.*\s*)*/y;
const NAME = /(?:export[ \t]+)?([\w.-]+)/y;
const EQUALS = /(?:[ \t]*=|:[ \t])[^\S\n]*/y;
const UNQUOTED = /([^#\n]*)/y;

/** Adds the variables in `.env` to the environment. One that is already set keeps its value. */
export async function loadEnvFile(): Promise<void> {
  // Python's virtual environments are often folders with this name.
  if (statSync(ENV_FILE, { throwIfNoEntry: false })?.isDirectory() ?? true) return;
  for (const [name, value] of parse(await readTextFile(ENV_FILE))) process.env[name] ??= value;
}

function parse(text: string): Map<string, string> {
  const variables = new Map<string, string>();
  let at = 0;
  const take = (pattern: RegExp, problem = ''): string => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (!match) throw damaged(text, at, problem);
    at = pattern.lastIndex;
    return match[1] ?? '';
  };
  const takeValue = (): string => {
    const quote = text.charAt(at);
    if (/[‘’“”]/.test(quote))
      throw damaged(text, at, 'this is a curly quote. Use a straight one, or none.');
    if (!/["'`]/.test(quote)) return take(UNQUOTED).trim();
    const value = take(
      quoted(quote),
      `this ${quote} needs a matching one at the end of the value.`,
    );
    return quote === '"' ? value.replaceAll('\\n', '\n').replaceAll('\\r', '\r') : value;
  };

  for (take(SKIPPED); at < text.length; take(SKIPPED)) {
    const name = take(NAME, 'expected NAME=value. Start a comment with #.');
    take(EQUALS, 'expected = after the name. Write NAME=value.');
    variables.set(name, takeValue());
  }
  return variables;
}

/** A quoted value may span lines if its inner quotes are escaped. On one line they needn't be. */
function quoted(quote: string): RegExp {
  const value = String.raw`(?:\\${quote}|[^${quote}])*|.*?`;
  return new RegExp(String.raw`${quote}(${value})${quote}[ \t]*(?:#.*)?$`, 'my');
}

/** The message never quotes the line, which may hold a secret. */
function damaged(text: string, offset: number, problem: string): ConfigError {
  const lines = text.slice(0, offset).split('\n');
  return new ConfigError(`${ENV_FILE}:${lines.length}:${lines.at(-1)!.length + 1}: ${problem}`);
}
