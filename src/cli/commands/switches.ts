import { Command } from 'commander';
import { ConfigError } from '../../core/errors.js';
import type { DisabledTool, SwitchOptions } from '../../index.js';
import { addConfigOption, notBlank, type ConfigOptions } from '../options.js';
import { writeJson, writeNote, writeOut } from '../output.js';
import { table } from '../table.js';
import { withStoredWork } from '../waiting-work.js';

interface Options extends ConfigOptions, SwitchOptions {
  json?: boolean;
}

const EXAMPLES = `
Every process that shares the store obeys within two seconds. Both commands print
the tools that are disabled afterwards.

Examples:
  decotool disable issue_refund --by dana --reason "The gateway pays twice"
  decotool disable
  decotool enable issue_refund`;

export function disableCommand(): Command {
  const command = new Command('disable')
    .summary('switch tools off, or list those that are off')
    .description(
      'Switch tools off. A call gets TOOL_DISABLED, a job waits, and approvals stay pending.',
    )
    .argument('[tools...]', 'their names; with none, nothing changes');
  return switching(command, 'disable');
}

export function enableCommand(): Command {
  const command = new Command('enable')
    .description('switch tools on again')
    .argument('<tools...>', 'their names');
  return switching(command, 'enable');
}

function switching(command: Command, method: 'disable' | 'enable'): Command {
  return addConfigOption(command)
    .option('--by <name>', 'who is doing it', notBlank)
    .option('--reason <text>', 'why', notBlank)
    .option('--json', 'print JSON')
    .addHelpText('after', EXAMPLES)
    .action(async (names: string[], options: Options) => {
      const { by, reason, json } = options;
      if (names.length === 0 && (by ?? reason) !== undefined)
        throw new ConfigError('Name the tools to disable, as in `decotool disable issue_refund`.');
      await withStoredWork(options, async (tools) => {
        if (names.length > 0) await tools[method](names, { by, reason });
        (json ? writeJson : print)(await tools.disabledTools());
      });
    });
}

function print(disabled: DisabledTool[]): void {
  if (disabled.length === 0) return writeNote('No tool is disabled.');
  const rows = disabled.map(({ tool, disabledAt, by = '', reason = '' }) => [
    tool,
    disabledAt.toISOString(),
    by,
    reason,
  ]);
  writeOut(table([['DISABLED', 'SINCE', 'BY', 'REASON'], ...rows]));
}
