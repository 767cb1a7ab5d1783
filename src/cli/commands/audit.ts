import { Command, InvalidArgumentError } from 'commander';
import type { AuditEntry } from '../../index.js';
import { visibleJson } from '../../views/visible-json.js';
import { addConfigOption, notBlank, parseCount, type ConfigOptions } from '../options.js';
import { writeJson, writeNote, writeOut } from '../output.js';
import { table } from '../table.js';
import { rethrowForCommandLine, userOf, withStoredWork } from '../waiting-work.js';

interface AuditCommandOptions extends ConfigOptions {
  subject?: string;
  user?: string;
  tenant?: string;
  tool?: string;
  since?: Date;
  until?: Date;
  limit?: number;
  before?: string;
  json?: boolean;
}

const DEFAULT_LIMIT = 100;
const UNIT_MS: Record<string, number> = { m: 60_000, h: 3_600_000, d: 86_400_000 };
const DETAILS = ['step', 'happened', 'by', 'code', 'reason'] as const;

const EXAMPLES = `
Set \`audit: true\` in the configuration to keep the log. A time is an ISO date,
such as 2026-03-01 or 2026-03-01T09:30Z, or an age, such as 30m, 12h or 7d.

Examples:
  decotool audit --subject A-1001
  decotool audit --user maria --since 7d
  decotool audit --tool refund --json`;

export function auditCommand(): Command {
  const command = new Command('audit')
    .summary('show who asked, who decided and what ran')
    .description('Show the audit log, newest first.')
    .option('--subject <subject>', 'only the calls about this', notBlank)
    .option('--user <id>', 'only what this person asked for or decided', notBlank)
    .option('--tenant <id>', "only this organisation's", notBlank)
    .option('--tool <name>', "only this tool's", notBlank)
    .option('--since <time>', 'from this time on', (text) => parseTime(text, 0))
    .option('--until <time>', 'up to this time', (text) => parseTime(text, UNIT_MS['d']! - 1))
    .option('--limit <count>', `show at most this many (default: ${DEFAULT_LIMIT})`, parseCount)
    .option('--before <id>', 'go on after this entry', notBlank)
    .option('--json', 'print JSON')
    .addHelpText('after', EXAMPLES)
    .action(show);
  return addConfigOption(command);
}

/** A date with no time is that far into its day, in UTC. */
function parseTime(text: string, intoDayMs: number): Date {
  const [, amount, unit] = /^(\d+)([mhd])$/.exec(text) ?? [];
  const [, day, clock] = /^(\d{4}-\d\d-\d\d)([T ].+)?$/.exec(text) ?? [];
  const isReal = day !== undefined && new Date(day).toJSON()?.startsWith(day);
  const given = isReal ? Date.parse(text) + (clock ? 0 : intoDayMs) : NaN;
  const time = new Date(unit ? Date.now() - Number(amount) * UNIT_MS[unit]! : given);
  if (!Number.isNaN(+time)) return time;
  throw new InvalidArgumentError('Write a date, such as 2026-03-01, or an age, such as 7d.');
}

async function show(options: AuditCommandOptions): Promise<void> {
  const { subject, user: person, tenant, tool, since, until, before } = options;
  const { limit = DEFAULT_LIMIT } = options;
  await withStoredWork(options, async (tools) => {
    const found = await tools
      .audit({ subject, person, tenant, tool, since, until, before, limit: limit + 1 })
      .catch(rethrowForCommandLine);
    const entries = found.slice(0, limit);
    if (options.json) writeJson(entries);
    else if (entries.length === 0)
      writeNote('No entry was found. The log is kept only where `audit: true` is set.');
    else writeOut(table([['TIME', 'EVENT', 'USER', 'SUBJECT', 'CALL'], ...entries.map(rowOf)]));
    if (found.length > limit) writeNote(`For older entries, add: --before ${entries.at(-1)!.id}`);
  });
}

function rowOf(entry: AuditEntry): string[] {
  const { at, event, subject = '', tool, args, session } = entry;
  // As JSON, so that nobody's text can pass for another field.
  const details = DETAILS.flatMap((name) =>
    entry[name] === undefined ? [] : `${name}=${visibleJson(entry[name])}`,
  );
  const isCall = session !== '' || entry.principal !== undefined;
  const call = [tool, ...(isCall ? [visibleJson(args)] : []), ...details].join(' ').trim();
  return [at.toISOString(), event, isCall ? userOf(entry) : '', subject, call];
}
