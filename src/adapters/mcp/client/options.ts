import { basename } from 'node:path';
import { checkOptions } from '../../../core/check-options.js';
import type { Locals, ToolContext } from '../../../core/context.js';
import { ConfigError } from '../../../core/errors.js';
import { LONGEST_TIMER_MS } from '../../../core/limits.js';
import {
  type Policy,
  type SharedPolicy,
  SHARED_POLICY,
  TOOL_POLICY,
} from '../../../core/policy.js';
import { isRecord, type Awaitable } from '../../../core/types.js';

/** A server that is started as a process, and spoken to on its stdin and stdout. */
export interface StdioTarget {
  /**
   * The program. It runs without a shell.
   *
   * On close, its stdin is closed, and it gets SIGTERM and SIGKILL two seconds apart. The signals
   * go to this process alone, so a wrapper script should `exec` its server.
   */
  command: string;
  args?: readonly string[] | undefined;
  /** Added to a few basics, such as `PATH` and `HOME`. The rest of your environment isn't passed on. */
  env?: Record<string, string | undefined> | undefined;
  /** The program's working directory. */
  cwd?: string | undefined;
  url?: undefined;
  headers?: undefined;
}

/** HTTP headers by name. One whose value is `undefined` is left out. */
export type McpHeaders = Record<string, string | undefined>;

/** A call's context. When the tools are listed there is no call, and it holds only empty `locals`. */
export interface McpHeadersContext extends Partial<Omit<ToolContext, 'locals'>> {
  readonly locals: Partial<Locals>;
}

/** A server that is reached over Streamable HTTP. */
export interface HttpTarget {
  url: string | URL;
  /**
   * Sent with every request, such as `authorization`. A function gives each call's own. It is also
   * asked for those that list the tools, with no principal and empty `locals`.
   *
   * If the function throws, the call doesn't run. Each set of headers has its own session, and the
   * 100 that were used last stay open.
   */
  headers?: McpHeaders | ((context: McpHeadersContext) => Awaitable<McpHeaders>) | undefined;
  command?: undefined;
}

/** Which of a server's tools to take, and on what terms. The policy covers all of them. */
export interface RemoteToolOptions extends SharedPolicy {
  /** Shown as the tools' toolset, and in errors. Default: the name that the server gives. */
  name?: string | undefined;
  /**
   * Goes before each tool's name, as written.
   *
   * A name that is too long, or the same as another, gets a short hash.
   */
  prefix?: string | undefined;
  /** Globs of the server's own names for the tools to take. Default: all. */
  include?: readonly string[] | undefined;
  /** Globs of the server's own names for the tools to leave out. */
  exclude?: readonly string[] | undefined;
  /** Policy for some of the tools, by globs of the server's own names. A later entry wins. */
  policies?: Record<string, Policy> | undefined;
  /**
   * Whether the manager's tools follow the changes that the server announces. Default: `false`.
   *
   * New tools get the same options and policies. A server that goes away is tried again at
   * intervals of up to 30 seconds, and its tools stay listed. If a new name is taken, the earlier
   * list stays.
   */
  watch?: boolean | undefined;
  /**
   * Makes each call a job, which waits for the server's questions and tasks. Default: `false`.
   *
   * `timeoutMs` limits each request. Polls slow to one in five minutes, and 100 failures in a row
   * lose the task. On 2025-11-25, a task that asks a question is cancelled, and a question on stdio
   * is refused while another call is open.
   */
  durable?: boolean | undefined;
  /** The time for starting the server and listing its tools. Default: 30,000. */
  connectTimeoutMs?: number | undefined;
}

/** The options of `connectMcp`: a `command` or a `url`, and what to do with the tools. */
export type McpClientOptions = (StdioTarget | HttpTarget) & RemoteToolOptions;

const CHOICES = [
  'name',
  'prefix',
  'include',
  'exclude',
  'policies',
  'watch',
  'durable',
  'connectTimeoutMs',
];

/** The policy for all of a server's tools. */
export function sharedPolicyOf(options: SharedPolicy): SharedPolicy {
  return Object.fromEntries(SHARED_POLICY.map((key) => [key, options[key]]));
}

export function connectTimeoutOf(options: McpClientOptions): number {
  return options.connectTimeoutMs ?? 30_000;
}

/** How errors name the server. It leaves out arguments, paths and queries, which may hold secrets. */
export function describeServer(options: McpClientOptions): string {
  const { name, command, url } = options;
  return `MCP server ${name ?? (command === undefined ? new URL(url).host : basename(command))}`;
}

/** Refuses a misspelt or malformed option, before anything is started. */
export function checkClientOptions(options: McpClientOptions): void {
  if (!isRecord(options) || (options.command === undefined) === (options.url === undefined)) {
    fail("give either a `command`, or a `url` such as 'http://127.0.0.1:3000/mcp'.");
  }
  const { command, url, prefix = '', policies = {}, connectTimeoutMs = 1 } = options;
  const target = url === undefined ? ['args', 'env', 'cwd'] : ['headers'];
  checkOptions(options, ['command', 'url', ...target, ...CHOICES, ...SHARED_POLICY], 'connectMcp');

  if (url !== undefined) checkUrl(String(url));
  else if (typeof command !== 'string' || !command) fail('`command` must name a program.');
  for (const key of ['args', 'include', 'exclude']) {
    const list = options[key] ?? [];
    const isText = (item: unknown): boolean =>
      typeof item === 'string' && (key === 'args' || !!item);
    if (!Array.isArray(list) || !list.every(isText)) fail(`\`${key}\` must be a list of strings.`);
  }
  if (typeof prefix !== 'string' || !/^([A-Za-z_][\w-]{0,31})?$/.test(prefix)) {
    fail(
      "`prefix` must be up to 32 letters, digits, _ or -, starting with a letter or _, as 'fs_' is.",
    );
  }
  for (const key of ['watch', 'durable'])
    if (typeof (options[key] ?? false) !== 'boolean') fail(`\`${key}\` must be true or false.`);
  if (!(connectTimeoutMs > 0 && connectTimeoutMs <= LONGEST_TIMER_MS)) {
    fail(`\`connectTimeoutMs\` must be a number from 1 to ${LONGEST_TIMER_MS}.`);
  }
  if (!isRecord(policies) || !Object.values(policies).every(isRecord)) {
    fail("`policies` must map names to policies, as { 'read_*': { effect: 'read' } } does.");
  }
  for (const [glob, policy] of Object.entries(policies)) {
    if ('durable' in policy)
      fail(`\`durable\` covers the whole server. Move it out of policies['${glob}'].`);
    checkOptions(policy, TOOL_POLICY, `connectMcp, policies['${glob}']`);
  }
}

function checkUrl(text: string): void {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    fail('`url` must be a whole address that starts with http:// or https://.');
  }
  if (url.username || url.password) fail('move the credentials from `url` to `headers`.');
}

function fail(problem: string): never {
  throw new ConfigError(`connectMcp: ${problem}`);
}
