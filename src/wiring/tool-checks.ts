import { types } from 'node:util';
import { ConfigError } from '../core/errors.js';

const TOOL_NAME = /^[A-Za-z_][A-Za-z0-9_-]{0,63}$/;

export function checkName(name: unknown, where: string): string {
  if (typeof name === 'string' && TOOL_NAME.test(name)) return name;
  throw new ConfigError(
    `${where}: ${JSON.stringify(name)} can't be a tool's name. Give it a \`name\` of at most 64 ASCII ` +
      'letters, digits, _ and -, starting with a letter or _.',
  );
}

export function checkDescription(description: unknown, where: string, fix: string): string {
  if (typeof description === 'string' && description.trim()) return description;
  throw new ConfigError(`${where}: the tool has no description for the model. ${fix}`);
}

/** Calling a generator runs none of its body, so the call would succeed with nothing done. */
export function checkNotGenerator(run: unknown, where: string): void {
  if (!types.isGeneratorFunction(run)) return;
  throw new ConfigError(
    `${where}: a generator can't be a tool. Return the result, and report steps with context.progress().`,
  );
}
