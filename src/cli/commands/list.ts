import { Command, Option } from 'commander';
import { TOOL_FORMATS, type ToolFormat } from '../../core/formats.js';
import type { Principal } from '../../core/scope.js';
import type { ToolInfo, ToolManager } from '../../index.js';
import {
  addConfigOption,
  addScopeOptions,
  type ConfigOptions,
  scopeOf,
  type ScopeOptions,
} from '../options.js';
import { writeJson, writeNote, writeOut } from '../output.js';
import { table } from '../table.js';

interface ListOptions extends ConfigOptions, ScopeOptions {
  format?: ToolFormat;
  strict?: boolean;
  json?: boolean;
}

const EXAMPLES = `
Examples:
  decotool list
  decotool list --role admin
  decotool list --format anthropic --strict > tools.json`;

export function listCommand(): Command {
  const command = new Command('list')
    .summary('show the tools, or print their schemas')
    .description('Show the tools that a caller may use, as a table or as schemas for a provider.')
    .addOption(new Option('--format <format>', "print a provider's schemas").choices(TOOL_FORMATS))
    .option('--strict', 'print the schemas for strict mode')
    .option('--json', "like --format openai, with each result's schema")
    .addHelpText('after', EXAMPLES)
    .action(list);
  return addConfigOption(addScopeOptions(command));
}

async function list(options: ListOptions): Promise<void> {
  const { withTools } = await import('../project.js');
  const { principal } = scopeOf(options);
  const { format, strict = false, json } = options;
  await withTools(options, async (tools) => {
    if (!format && !strict && !json) return printTable(tools, principal);
    if (format) return writeJson(tools.listTools({ format, strict, principal }));
    // `lint --against` reads this list, and compares results too.
    const returns = new Map(tools.describeTools().map((tool) => [tool.name, tool.returns]));
    const entries = tools.listTools({ strict, principal });
    writeJson(entries.map((entry) => ({ ...entry, returns: returns.get(entry.function.name) })));
  });
}

function printTable(tools: ToolManager, principal: Principal | undefined): void {
  const all = tools.describeTools();
  const usable = new Set(tools.describeTools({ principal }));
  const rows = [...usable].map(rowOf);
  if (rows.length > 0) {
    writeOut(
      table([['TOOL', 'POLICY', 'ARGUMENTS', 'DESCRIPTION'], ...rows], process.stdout.columns),
    );
  }

  const hidden = all.filter((tool) => !usable.has(tool));
  if (hidden.length > 0) {
    const roles = new Set(hidden.flatMap(({ policy }) => policy.roles ?? []));
    writeNote(`${hidden.length} more with --role ${[...roles].join(',')}.`);
  }
  if (all.length === 0)
    writeNote('There are no tools. Export a @Toolset() class that has a @Tool().');
}

function rowOf({ name, description, parameters, policy }: ToolInfo): string[] {
  const { properties = {}, required = [] } = parameters as {
    properties?: object;
    required?: string[];
  };
  const names = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
  const marks = [
    policy.effect,
    policy.durable && 'durable',
    policy.background && 'background',
    policy.approval && 'approval',
    policy.approvers && 'approvers',
    policy.source && 'untrusted',
    policy.once && 'once',
    policy.lock && 'lock',
    policy.budgets.length > 0 && 'budget',
  ];
  return [name, marks.filter(Boolean).join(', '), names.join(', '), firstSentence(description)];
}

function firstSentence(text: string): string {
  return text.split(/(?<=[.!?])\s+(?=\p{Lu})|\n\n/u, 1)[0]!;
}
