import { userInfo } from 'node:os';
import { Command } from 'commander';
import { ConfigError } from '../../core/errors.js';
import { awaitedApproval, isForStaff, ownApproval } from '../../core/result.js';
import type { Principal, ToolManager, ToolResult } from '../../index.js';
import { jobGoesOn } from '../../inspector/job-note.js';
import { visibleJson } from '../../views/visible-json.js';
import { addConfigOption, addRoles, notBlank } from '../options.js';
import { writeJson, writeNote, writeOut } from '../output.js';
import { table } from '../table.js';
import {
  addFilterOptions,
  approvalNotes,
  asStaff,
  explainApprovals,
  matches,
  rethrowForCommandLine,
  userOf,
  type WaitingOptions,
  withStoredWork,
} from '../waiting-work.js';

interface DecisionOptions extends WaitingOptions {
  as?: string;
  role?: string[];
  by?: string;
  reason?: string;
  args?: string;
}

const EXAMPLES = `
Examples:
  decotool approvals
  decotool approvals --user CUST-001 --json
  decotool approvals approve <id> --by support-desk
  decotool approvals approve <id> --args '{"order": "A-1", "cents": 500}'
  decotool approvals --as ann --role finance
  decotool approvals approve <id> --as ann --role finance
  decotool approvals deny <id> --reason "Past the return window"`;

export function approvalsCommand(): Command {
  const command = new Command('approvals')
    .summary('list and decide the calls that wait for a person')
    .description('List the calls that wait for approval, or decide one.')
    .addCommand(
      decisionCommand('approve', 'run a call, as the user who asked for it').option(
        '--args <json>',
        'run it with these arguments, in place of all that were asked for',
        notBlank,
      ),
    )
    .addCommand(decisionCommand('deny', 'refuse a call'))
    .option('--as <id>', 'list or decide as this member of staff, of any --tenant', notBlank)
    .option('--role <name>', 'a role that they have; repeat it for several', addRoles)
    .addHelpText('after', EXAMPLES)
    .action(list);
  return addConfigOption(addFilterOptions(command));
}

function decisionCommand(name: 'approve' | 'deny', description: string): Command {
  const command: Command = new Command(name)
    .description(description)
    .argument('<id>', 'the id that `decotool approvals` shows')
    .option('--by <name>', 'who decided, for the record (default: your login name)', notBlank)
    .option('--reason <text>', 'why; the model reads the reason for a denial')
    .action((id: string) => decide(id, name === 'approve', command.optsWithGlobals()));
  return command;
}

/** Whoever can run this command can read the store, so it takes their word for who they are. */
function staffOf({ as, role, tenant }: DecisionOptions): Principal | undefined {
  if (as !== undefined) return { id: as, roles: role ?? [], ...(tenant && { tenant }) };
  if (role) throw new ConfigError('--role needs --as, as in: --as ann --role finance');
  return undefined;
}

async function list(options: DecisionOptions): Promise<void> {
  const approver = staffOf(options);
  await withStoredWork(options, async (tools) => {
    const approvals = (await tools.listApprovals(approver && { approver })).filter((one) =>
      matches(one, options),
    );
    if (options.json) return writeJson(approvals);
    if (approvals.length === 0) return writeNote('No call is waiting for approval.');
    const rows = approvals.flatMap((approval) => [
      [
        approval.id,
        userOf(approval),
        approval.session,
        approval.expiresAt.toISOString(),
        // Never cut: the person approves exactly this.
        `${approval.tool} ${visibleJson(approval.args)}`,
      ],
      ...(approval.jobId ? [['', '', '', '', `part of the job ${approval.jobId}`]] : []),
      ...approvalNotes(approval).map((note) => ['', '', '', '', note]),
    ]);
    writeOut(table([['ID', 'USER', 'SESSION', 'EXPIRES', 'CALL'], ...rows]));
  });
}

async function decide(id: string, approve: boolean, options: DecisionOptions): Promise<void> {
  const { printResults } = await import('../print-results.js');
  const { by = loginName(), reason, args, json } = options;
  const as = staffOf(options);
  await withStoredWork(options, async (tools) => {
    const earlier = args && (await tools.findApproval(id));
    if (earlier && earlier.status !== 'pending') {
      throw new ConfigError(
        `${id} is already ${earlier.status}, so it can't be edited. Leave --args out to see its result.`,
      );
    }
    const result = await tools
      .decide(id, { approve, as, by, reason, args })
      .catch(rethrowForCommandLine);
    printResults([result], json ? 'json' : 'content');
    const { status, jobId, approvers, result: stored } = (await tools.findApproval(id)) ?? {};
    const isForbidden = !result.success && result.error.code === 'FORBIDDEN';
    if (approvers && isForbidden && stored?.content !== result.content) {
      if (!as) writeNote(`Say who you are, as in: ${asStaff(approvers)}`);
      return;
    }
    if (approve && ownApproval(result) === id && status === 'pending') {
      // A vote that is stored is this command's success.
      writeNote('Your vote is stored. The call runs once enough people have approved.');
      process.exitCode = 0;
    } else if (approve) await explainIfUnfinished(tools, result, status === 'pending');
    else {
      // A denial that holds is this command's success.
      if (status === 'approved')
        writeNote('It had already been approved, and that decision stands.');
      process.exitCode = status === 'approved' ? 1 : 0;
    }
    if (jobId && status !== 'pending' && !awaitedApproval(result)) writeNote(jobGoesOn(jobId));
  });
}

async function explainIfUnfinished(
  tools: ToolManager,
  result: ToolResult,
  isPending: boolean,
): Promise<void> {
  if (ownApproval(result) !== undefined)
    writeNote(
      isForStaff(ownApproval(result)!)
        ? "It didn't run: it is now a new request, which needs its own approval."
        : "It didn't run: its preview or its budget has changed, so it needs a new approval.",
    );
  else if (awaitedApproval(result) !== undefined)
    writeNote('It has started, and one of its own calls needs approval.');
  else if (isPending) writeNote("It didn't run, and the request is still pending.");
  await explainApprovals(tools, [result]);
}

function loginName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return undefined;
  }
}
