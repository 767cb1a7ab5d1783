import { createRequire } from 'node:module';
import { inspect } from 'node:util';
import { Command, CommanderError } from 'commander';
import { isConfigError, isToolError, messageOf } from '../core/errors.js';
import { approvalsCommand } from './commands/approvals.js';
import { auditCommand } from './commands/audit.js';
import { buildCommand } from './commands/build.js';
import { callCommand } from './commands/call.js';
import { chatCommand } from './commands/chat.js';
import { devCommand } from './commands/dev.js';
import { evalCommand } from './commands/eval.js';
import { initCommand } from './commands/init.js';
import { jobsCommand } from './commands/jobs.js';
import { lintCommand } from './commands/lint.js';
import { listCommand } from './commands/list.js';
import { outcomesCommand } from './commands/outcomes.js';
import { mcpCommand } from './commands/mcp.js';
import { disableCommand, enableCommand } from './commands/switches.js';
import { typesCommand } from './commands/types.js';
import { workerCommand } from './commands/worker.js';
import { reserveStdout, writeNote } from './output.js';

const FAILED = 1;
const MISUSED = 2;

/** These hand `process.stdout` to a line editor or a protocol. */
const OWN_STDOUT = new Set(['chat', 'mcp']);

const FOOTER = `
Examples:
  decotool init
  decotool list
  decotool call add_note '{"text": "Buy milk"}'

Results go to stdout, and logs to stderr. The exit code is 0 on success, 1 when
a call or a check fails, and 2 for a usage or configuration error.`;

/** Runs one command to its end, and sets the exit code. */
export async function runProgram(args: string[]): Promise<void> {
  try {
    await createProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = report(error);
  }
}

function createProgram(): Command {
  const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };
  const program = new Command('decotool')
    .description('List, call and serve the tools that LLM agents use.')
    .version(version, '-v, --version')
    .addHelpText('after', FOOTER)
    .hook('preAction', (_program, command) => {
      if (!OWN_STDOUT.has(command.name())) reserveStdout();
    });
  const commands = [
    initCommand(),
    listCommand(),
    callCommand(),
    chatCommand(),
    mcpCommand(),
    approvalsCommand(),
    outcomesCommand(),
    jobsCommand(),
    auditCommand(),
    workerCommand(),
    disableCommand(),
    enableCommand(),
    buildCommand(),
    typesCommand(),
    lintCommand(),
    evalCommand(),
    devCommand(),
  ];
  for (const command of commands) program.addCommand(command);
  throwOnMisuse(program, program.name());
  return program;
}

function throwOnMisuse(command: Command, path: string): void {
  command.exitOverride().showHelpAfterError(`Run \`${path} --help\` to see how it is used.`);
  for (const child of command.commands) throwOnMisuse(child, `${path} ${child.name()}`);
}

/** Explains an error, unless commander already has, and gives the exit code for it. */
function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : MISUSED;
  const fromSystem = error instanceof Error && 'code' in error && !(error instanceof TypeError);
  const expected = isConfigError(error) || isToolError(error) || fromSystem;
  writeNote(
    `error: ${expected && !process.env['DECOTOOL_DEBUG'] ? messageOf(error) : inspect(error)}`,
  );
  return isConfigError(error) ? MISUSED : FAILED;
}
