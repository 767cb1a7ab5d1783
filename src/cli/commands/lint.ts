import { Command, Option } from 'commander';
import { RULES } from '../lint/finding.js';
import { addConfigOption, addPrincipalOptions, notBlank } from '../options.js';
import type { ConfigOptions, ScopeOptions } from '../options.js';
import { writeJson, writeOut } from '../output.js';

interface LintOptions extends ConfigOptions, ScopeOptions {
  against?: string;
  ignore?: string[];
  json?: boolean;
}

export function lintCommand(): Command {
  const command = new Command('lint')
    .description("check the tools' design, and changes that would break callers")
    .option('--against <file>', 'compare with a saved `list --json`', notBlank)
    .addOption(new Option('--ignore <rule...>', 'leave these rules out').choices(RULES))
    .option('--json', 'print the findings as JSON');
  return addPrincipalOptions(addConfigOption(command)).action(lint);
}

async function lint(options: LintOptions): Promise<void> {
  const { withTools } = await import('../project.js');
  const { breakingChanges } = await import('../lint/breaking-changes.js');
  const { checkDesign } = await import('../lint/check-design.js');
  const { byPlace, report } = await import('../lint/report.js');

  await withTools(options, async (manager) => {
    const tools = manager.describeTools();
    const { against, ignore = [], role } = options;
    const findings = [
      ...checkDesign(tools),
      ...(against === undefined ? [] : await breakingChanges(against, tools, role)),
    ]
      .filter(({ rule }) => !ignore.includes(rule))
      .sort(byPlace);

    if (options.json) writeJson(findings);
    else writeOut(report(findings, tools.length));
    if (findings.some(({ severity }) => severity === 'error')) process.exitCode = 1;
  });
}
