import { type Command, InvalidArgumentError } from 'commander';
import type { Scope } from '../core/scope.js';

/** What `addConfigOption` parses. */
export interface ConfigOptions {
  config?: string | undefined;
}

/** What `addScopeOptions` parses. */
export interface ScopeOptions {
  session?: string | undefined;
  user?: string | undefined;
  tenant?: string | undefined;
  role?: string[] | undefined;
}

/** The principal's id when there is a role or a tenant, but no `--user`. */
const UNNAMED_USER = 'cli';

export function addConfigOption(command: Command): Command {
  return command.option(
    '-c, --config <file>',
    'the configuration (default: config/decotool.config.ts)',
    notBlank,
  );
}

/** Adds the options that say who is calling. */
export function addPrincipalOptions(command: Command): Command {
  return command
    .option('--user <id>', 'act as this user', notBlank)
    .option('--role <name>', 'act with this role; repeat it for several', addRoles)
    .option('--tenant <id>', "the user's organisation", notBlank);
}

/** Adds the options that say who is calling, and in which session. */
export function addScopeOptions(command: Command): Command {
  return addPrincipalOptions(command.option('--session <name>', 'the session to use', notBlank));
}

/** The scope that the options name. What they leave out is absent from it. */
export function scopeOf({ session, user, tenant, role }: ScopeOptions): Scope {
  const scope: Scope = session === undefined ? {} : { session };
  if (user === undefined && tenant === undefined && role === undefined) return scope;
  return {
    ...scope,
    principal: {
      id: user ?? UNNAMED_USER,
      ...(tenant && { tenant }),
      ...(role && { roles: role }),
    },
  };
}

/** Refuses an empty value, which is usually a shell variable that was never set. */
export function notBlank(value: string): string {
  if (value.trim() === '') throw new InvalidArgumentError("It can't be empty.");
  return value;
}

export function parsePort(value: string): number {
  if (/^\d+$/.test(value) && Number(value) <= 65_535) return Number(value);
  throw new InvalidArgumentError('Give a port from 1 to 65535, or 0 for any free one.');
}

export function parseCount(value: string): number {
  if (/^[1-9]\d{0,8}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('Give a whole number, 1 or more.');
}

export function addRoles(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(',').map((role) => notBlank(role).trim())];
}
