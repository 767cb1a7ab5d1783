import { existsSync } from 'node:fs';
import { inspect } from 'node:util';
import { Command } from 'commander';
import { awaitedApproval, type ToolResult } from '../../core/result.js';
import type { ToolProgress } from '../../index.js';
import type { Call } from '../find-calls.js';
import {
  addConfigOption,
  addScopeOptions,
  type ConfigOptions,
  notBlank,
  scopeOf,
  type ScopeOptions,
} from '../options.js';
import { writeNote } from '../output.js';
import { stopSignal } from '../stop-signal.js';
import { explainApprovals, warnIfForgetful } from '../waiting-work.js';

interface CallOptions extends ConfigOptions, ScopeOptions {
  file?: string;
  state?: string;
  json?: boolean;
  answer?: string[];
}

const EXAMPLES = `
A calls file holds an array of calls, one call, an assistant's message in any
provider's format, or JSON Lines. Its calls run as one batch.

Examples:
  decotool call add '{"a": 1, "b": 2}'
  decotool call cd '{"path": "/tmp"}' --state state.json
  decotool call --file calls.json --user CUST-001 --json
  echo '{"name": "pwd"}' | decotool call --file -`;

export function callCommand(): Command {
  const command = new Command('call')
    .summary('run a tool, or a file of calls')
    .description('Run calls as a model would, and print what the model would read.')
    .argument('[tool]', "the tool's name")
    .argument('[json]', 'its arguments, as a JSON object')
    .option('-f, --file <file>', 'run the calls in this file; - is stdin', notBlank)
    .option('--state <file>', 'load this state file if it exists, and save it afterwards', notBlank)
    .option(
      '--answer <json>',
      "answer the call's question; give it once for each question",
      (answer: string, earlier: string[] | undefined) => [...(earlier ?? []), answer],
    )
    .option('--json', 'print the array of results')
    .addHelpText('after', EXAMPLES)
    .action(async (tool: string | undefined, json: string | undefined, options: CallOptions) => {
      if (tool !== undefined && options.file !== undefined) {
        command.error('error: give a tool or --file, not both');
      }
      await run(await callsOf(command, tool, json, options.file), options);
    });
  return addConfigOption(addScopeOptions(command));
}

async function callsOf(
  command: Command,
  tool: string | undefined,
  json: string | undefined,
  file: string | undefined,
): Promise<Call[]> {
  if (tool !== undefined) {
    return [{ id: 'call_1', type: 'function', function: { name: tool, arguments: json ?? '{}' } }];
  }
  if (file === undefined) command.error('error: name a tool, or give --file');
  const { readCallsFile } = await import('../calls-file.js');
  const calls = await readCallsFile(file);
  if (calls.length === 0) writeNote('There are no calls to run.');
  return calls;
}

async function run(calls: Call[], options: CallOptions): Promise<void> {
  const { withTools } = await import('../project.js');
  const { printResults } = await import('../print-results.js');
  const { explainWaits, followJob } = await import('../follow-jobs.js');
  const { state, file, json, answer: answers = [] } = options;
  const scope = scopeOf(options);

  await withTools(options, async (tools, config) => {
    if (state !== undefined) {
      if (existsSync(state)) await tools.loadState(state, scope);
      // Find out now if it can't be saved, while no call has had an effect.
      await tools.saveState(state, scope);
    }
    process.on('uncaughtException', reportStray);
    const callOptions = {
      ...scope,
      // The first Ctrl-C cancels the calls, so that results and state are still written.
      signal: stopSignal(),
      onProgress: ({ name, message, progress, total }: ToolProgress) => {
        const count = [progress, total].filter((number) => number !== undefined).join('/');
        writeNote([`${name}:`, message, count].filter(Boolean).join(' '));
      },
    };
    const results: ToolResult[] = [];
    for (const [index, result] of (await tools.callTools(calls, callOptions)).entries())
      results.push(await followJob(tools, calls[index]!, result, answers, callOptions));
    if (answers.length > 0) writeNote(`No question took --answer ${answers.join(', ')}`);
    printResults(results, json ? 'json' : file === undefined ? 'content' : 'rows');
    await explainWaits(tools, results, scope);
    const waits = (result: ToolResult): unknown =>
      awaitedApproval(result) ?? (!result.success && result.error.wakeAt);
    if (results.some(waits) && !(await warnIfForgetful(config)))
      await explainApprovals(tools, results);
    if (state !== undefined) await tools.saveState(state, scope);
  });
}

/** A timer or promise that one tool left behind must not cost the others' results and the state. */
function reportStray(error: unknown): void {
  writeNote(`Uncaught: ${inspect(error)}`);
  process.exitCode = 1;
}
