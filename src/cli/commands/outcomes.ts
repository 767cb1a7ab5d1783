import { Command, Option } from 'commander';
import { printable } from '../../core/text.js';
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

interface ResolveOptions extends WaitingOptions {
  happened?: boolean;
  notHappened?: boolean;
  by?: string;
  reason?: string;
}

const EXAMPLES = `
A \`once\` call that timed out or crashed may have had its effect. Its key stays
blocked until the tool's @Reconcile method, or a person who has looked in the
other system, says which it was.

Examples:
  decotool outcomes
  decotool outcomes reconcile
  decotool outcomes resolve <id> --happened
  decotool outcomes resolve <id> --not-happened`;

export function outcomesCommand(): Command {
  const command = new Command('outcomes')
    .summary('list and settle the calls whose outcome is unknown')
    .description('List the `once` calls whose outcome is unknown, or settle them.')
    .addCommand(reconcileCommand())
    .addCommand(resolveCommand())
    .addHelpText('after', EXAMPLES)
    .action(list);
  return addConfigOption(addFilterOptions(command));
}

function reconcileCommand(): Command {
  const command: Command = new Command('reconcile')
    .description("ask the tools' @Reconcile methods about every unknown outcome")
    .action(async () => {
      const options = command.optsWithGlobals<WaitingOptions>();
      if ((options.user ?? options.tenant ?? options.session) !== undefined) {
        command.error(
          "error: reconcile settles everyone's, so leave out --user, --tenant and --session",
        );
      }
      await reconcile(options);
    });
  return command;
}

function resolveCommand(): Command {
  const command: Command = new Command('resolve')
    .description('say whether a call had its effect')
    .argument('<id>', 'the id that `decotool outcomes` shows')
    .addOption(
      new Option('--happened', 'it did: later calls get ALREADY_DONE').conflicts('notHappened'),
    )
    .option('--not-happened', "it didn't: the next call runs")
    .option('--by <name>', 'who found out, for the audit log', notBlank)
    .option('--reason <text>', 'how they know, for the audit log')
    .action(async (id: string) => {
      const options = command.optsWithGlobals<ResolveOptions>();
      if (!options.happened && !options.notHappened) {
        command.error('error: give --happened or --not-happened');
      }
      await resolve(id, options);
    });
  return command;
}

async function list(options: WaitingOptions): Promise<void> {
  await withStoredWork(options, async (tools) => {
    const outcomes = (await tools.unknownOutcomes()).filter((one) => matches(one, options));
    if (options.json) return writeJson(outcomes);
    if (outcomes.length === 0) return writeNote('No outcome is unknown.');
    const rows = outcomes.map((outcome) => [
      outcome.id,
      userOf(outcome),
      outcome.startedAt.toISOString(),
      outcome.key,
      `${outcome.tool} ${JSON.stringify(outcome.args)}`,
    ]);
    writeOut(table([['ID', 'USER', 'STARTED', 'KEY', 'CALL'], ...rows]));
  });
}

async function reconcile(options: WaitingOptions): Promise<void> {
  await withStoredWork(options, async (tools) => {
    const counts = await tools.reconcile();
    if (options.json) return writeJson(counts);
    const { happened, freed, unknown } = counts;
    writeOut(`${happened} happened, ${freed} freed, ${unknown} still unknown.\n`);
    if (unknown === 0) return;
    writeNote(
      "A key stays unknown if its tool has no @Reconcile, can't tell, or finds nothing before " +
        'limits.settleMs has passed. `decotool outcomes` lists them.',
    );
  });
}

async function resolve(id: string, options: ResolveOptions): Promise<void> {
  const { happened = false, by, reason, json } = options;
  await withStoredWork(options, async (tools) => {
    await tools.resolveOutcome(id, { happened, by, reason }).catch(rethrowForCommandLine);
    if (json) return writeJson({ id, happened });
    const effect = happened ? 'later calls get ALREADY_DONE' : 'the next call will run';
    writeOut(printable(`Settled ${id}: ${effect}.\n`));
  });
}
