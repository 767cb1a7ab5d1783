import { userInfo } from 'node:os';
import { Command } from 'commander';
import { addConfigOption, notBlank } from '../options.js';
import { writeJson, writeNote, writeOut } from '../output.js';
import { table } from '../table.js';
import {
  addFilterOptions,
  matches,
  rethrowForCommandLine,
  userOf,
  type WaitingOptions,
  withStoredWork,
} from '../waiting-work.js';

interface DecisionOptions extends WaitingOptions {
  by?: string;
  reason?: string;
}

const EXAMPLES = `
Examples:
  decotool approvals
  decotool approvals --user CUST-001 --json
  decotool approvals approve <id> --by support-desk
  decotool approvals deny <id> --reason "Past the return window"`;

export function approvalsCommand(): Command {
  const command = new Command('approvals')
    .summary('list and decide the calls that wait for a person')
    .description('List the calls that wait for approval, or decide one.')
    .addCommand(decisionCommand('approve', 'run a call, as the user who asked for it'))
    .addCommand(decisionCommand('deny', 'refuse a call'))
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

async function list(options: WaitingOptions): Promise<void> {
  await withStoredWork(options, async (tools) => {
    const approvals = (await tools.pendingApprovals()).filter((one) => matches(one, options));
    if (options.json) return writeJson(approvals);
    if (approvals.length === 0) return writeNote('No call is waiting for approval.');
    const rows = approvals.map((approval) => [
      approval.id,
      userOf(approval),
      approval.session,
      approval.expiresAt.toISOString(),
      // Never cut: the person approves exactly this.
      `${approval.tool} ${JSON.stringify(approval.args)}`,
    ]);
    writeOut(table([['ID', 'USER', 'SESSION', 'EXPIRES', 'CALL'], ...rows]));
  });
}

async function decide(id: string, approve: boolean, options: DecisionOptions): Promise<void> {
  const { printResults } = await import('../print-results.js');
  const { by = loginName(), reason, json } = options;
  await withStoredWork(options, async (tools) => {
    const result = await tools.decide(id, { approve, by, reason }).catch(rethrowForCommandLine);
    printResults([result], json ? 'json' : 'content');
    if (approve) return;
    // A denial that holds is this command's success.
    const denied = !result.success && result.error.code === 'APPROVAL_DENIED';
    if (!denied) writeNote('It had already been approved, and that decision stands.');
    process.exitCode = denied ? 0 : 1;
  });
}

function loginName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return undefined;
  }
}
