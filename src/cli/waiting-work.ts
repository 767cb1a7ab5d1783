import type { Command } from 'commander';
import { ConfigError, isConfigError } from '../core/errors.js';
import { awaitedIds, type ToolResult } from '../core/result.js';
import type { Principal } from '../core/scope.js';
import { suspicionLines } from '../core/suspicion-text.js';
import type { Approval, Config, ToolManager } from '../index.js';
import { visibleJson } from '../views/visible-json.js';
import { type ConfigOptions, notBlank, type ScopeOptions } from './options.js';
import { writeNote } from './output.js';

/** What approvals and unknown outcomes have in common. */
interface Waiting {
  session: string;
  principal?: Principal | undefined;
}

/** What `addFilterOptions` and `addConfigOption` parse. */
export interface WaitingOptions extends ConfigOptions, ScopeOptions {
  json?: boolean;
}

/** Runs `work` with the project's tools, for a command that has nothing to do without a store. */
export async function withStoredWork(
  options: ConfigOptions,
  work: (tools: ToolManager) => Promise<void>,
): Promise<void> {
  const { withTools } = await import('./project.js');
  await withTools(options, async (tools, config) => {
    await warnIfForgetful(config);
    return work(tools);
  });
}

/** Adds the options that narrow a list of approvals or outcomes. */
export function addFilterOptions(command: Command): Command {
  return command
    .option('--user <id>', "list only this user's", notBlank)
    .option('--tenant <id>', "list only this organisation's", notBlank)
    .option('--session <name>', 'list only those in sessions with this name', notBlank)
    .option('--json', 'print JSON');
}

export function matches({ session, principal }: Waiting, filter: ScopeOptions): boolean {
  return (
    (filter.session === undefined || filter.session === session) &&
    (filter.user === undefined || filter.user === principal?.id) &&
    (filter.tenant === undefined || filter.tenant === principal?.tenant)
  );
}

export function userOf({ principal }: Waiting): string {
  if (!principal) return '(anonymous)';
  const name = principal.tenant ? `${principal.tenant}/${principal.id}` : principal.id;
  return principal.roles?.length ? `${name} (${principal.roles.join(', ')})` : name;
}

/** What an approver must read besides the arguments, a line for each thing. */
export function approvalNotes(approval: Approval, indent?: number): string[] {
  const { preview, overBudget } = approval;
  return [
    ...(preview === undefined ? [] : [`preview: ${visibleJson(preview, indent)}`]),
    ...(overBudget ? ['over budget: approving it as it stands waives the limit'] : []),
    ...suspicionLines(approval),
    ...voteLines(approval),
  ];
}

function voteLines({ approvers, votes = [] }: Approval): string[] {
  if (!approvers) return [];
  const names = votes.length > 0 ? ` ${visibleJson(votes)}` : '';
  return [
    `for ${approvers.roles.join(' or ')}: ${votes.length} of ${approvers.count} votes${names}`,
  ];
}

/** The options with which a member of staff decides a request. */
export function asStaff({ roles }: NonNullable<Approval['approvers']>): string {
  return `--as <your id> --role ${roles[0]}`;
}

/** Says what a request holds that its call's result doesn't, and how to approve it. */
async function explainApproval(tools: ToolManager, id: string): Promise<void> {
  const approval = await tools.findApproval(id);
  if (approval?.jobId) writeNote(`It waits for ${approval.tool} ${visibleJson(approval.args)}`);
  if (approval) for (const note of approvalNotes(approval)) writeNote(note);
  const as = approval?.approvers ? ` ${asStaff(approval.approvers)}` : '';
  writeNote(`To approve it, run: decotool approvals approve ${id}${as}`);
}

/** Says how to approve each request that these results wait for. */
export async function explainApprovals(tools: ToolManager, results: ToolResult[]): Promise<void> {
  for (const id of new Set(results.flatMap(awaitedIds))) await explainApproval(tools, id);
}

/** Rethrows an error of the manager's with commands in place of the methods that it names. */
export function rethrowForCommandLine(error: unknown): never {
  if (!isConfigError(error)) throw error;
  const message = error.message
    .replace(/^(decide|resolveOutcome|resumeJob|cancelJob|audit): /, '')
    .replace('pendingApprovals()', '`decotool approvals`')
    .replace('listJobs()', '`decotool jobs`')
    .replace('unknownOutcomes()', '`decotool outcomes`');
  throw new ConfigError(message, { cause: error });
}

/** Whether what one command stores is gone before the next. */
export async function isForgetful({ store }: Config): Promise<boolean> {
  const { MemoryStore } = await import('../index.js');
  return !store || store instanceof MemoryStore;
}

/** The same, and if so, it says how to keep it. */
export async function warnIfForgetful(config: Config): Promise<boolean> {
  if (!(await isForgetful(config))) return false;
  writeNote(
    'The store is in memory, so nothing is kept from one command to the next. In the ' +
      "configuration, set `store: new SqliteStore('.decotool/store.db')`, from 'decotool/sqlite'.",
  );
  return true;
}
