import { Command, Option } from 'commander';
import { ConfigError, messageOf } from '../../core/errors.js';
import { resultJsonOf } from '../../core/serialise.js';
import type { Job, Question, ToolManager, ToolResult } from '../../index.js';
import { isGone } from '../../views/is-gone.js';
import { visibleJson } from '../../views/visible-json.js';
import { addConfigOption, parseCount, scopeOf } from '../options.js';
import { writeJson, writeNote, writeOut } from '../output.js';
import { table } from '../table.js';
import {
  addFilterOptions,
  explainApprovals,
  matches,
  rethrowForCommandLine,
  userOf,
  type WaitingOptions,
  withStoredWork,
} from '../waiting-work.js';

interface Options extends WaitingOptions {
  status?: Job['status'];
  limit?: number;
  reason?: string;
}

const DEFAULT_LIMIT = 100;
const JOB_ID = 'the id that `decotool jobs` shows';

const EXAMPLES = `
Examples:
  decotool jobs --status waiting
  decotool jobs show <id>
  decotool jobs answer <question id> '{"slot": "noon"}' --user CUST-001
  decotool jobs resume <id>
  decotool jobs cancel <id> --reason "Ordered by mistake"`;

export function jobsCommand(): Command {
  const command = new Command('jobs')
    .summary('list, resume and cancel jobs, and answer their questions')
    .description('List the jobs, newest first, or act on one.')
    .addOption(
      new Option('--status <status>', 'list only these').choices([
        'running',
        'waiting',
        'unknown',
        'finished',
      ]),
    )
    .option('--limit <count>', `list at most this many (default: ${DEFAULT_LIMIT})`, parseCount)
    .addCommand(subcommand('list', 'list the jobs, as with no command', list))
    .addCommand(
      subcommand('show', "show a job's steps, and what it waits for", show).argument(
        '<id>',
        JOB_ID,
      ),
    )
    .addCommand(
      subcommand('resume', 'take a job as far as it can go', resume).argument('<id>', JOB_ID),
    )
    .addCommand(
      subcommand('cancel', 'stop a job, and undo its steps', cancel)
        .argument('<id>', JOB_ID)
        .option('--reason <text>', 'why; the model reads it'),
    )
    .addCommand(
      subcommand('answer', 'answer a question, as the --user and --tenant that were asked', answer)
        .argument('<id>', "the question's id")
        .argument('<json>', 'the answer'),
    )
    .addHelpText('after', EXAMPLES)
    .action((options: Options) => withStoredWork(options, (tools) => list(tools, options)));
  return addConfigOption(addFilterOptions(command));
}

function subcommand(
  name: string,
  description: string,
  action: (tools: ToolManager, options: Options, ...args: string[]) => Promise<void>,
): Command {
  const command: Command = new Command(name).description(description).action(() => {
    const options = command.optsWithGlobals<Options>();
    return withStoredWork(options, (tools) =>
      action(tools, options, ...command.args).catch(rethrowForCommandLine),
    );
  });
  return command;
}

async function list(tools: ToolManager, options: Options): Promise<void> {
  const { status, limit = DEFAULT_LIMIT, user, tenant, session } = options;
  const isFiltered = (user ?? tenant ?? session) !== undefined;
  const found = await tools.listJobs({ status, limit: isFiltered ? Infinity : limit + 1 });
  const matching = found.filter((job) => matches(job, options));
  const jobs = matching.slice(0, limit);
  if (matching.length > limit) writeNote(`These are the newest ${limit}. --limit shows more.`);
  if (options.json) return writeJson(jobs.map(asPlainData));
  if (jobs.length === 0) return writeNote('No job was found.');
  const questions = await tools.pendingQuestions();
  const rows = jobs.flatMap((job) => [
    [job.id, statusOf(job), userOf(job), job.session, `${job.tool} ${visibleJson(job.args)}`],
    ...questions.filter(({ jobId }) => jobId === job.id).map((one) => ['', '', '', '', asks(one)]),
  ]);
  writeOut(table([['ID', 'STATUS', 'USER', 'SESSION', 'CALL'], ...rows]));
}

async function show(tools: ToolManager, { json }: Options, id: string): Promise<void> {
  const job = await tools.findJob(id);
  if (!job)
    throw new ConfigError(`no job has the id ${JSON.stringify(id)}. listJobs() lists the ids.`);
  const ofJob = <Item extends { jobId?: string }>(items: Item[]): Item[] =>
    items.filter(({ jobId }) => jobId === id);
  const approvals = ofJob(await tools.pendingApprovals());
  const questions = ofJob(await tools.pendingQuestions());
  if (json) return writeJson({ ...asPlainData(job), approvals, questions });
  writeOut(
    table([
      ['call', `${job.tool} ${visibleJson(job.args)}`],
      ['user', userOf(job)],
      ['session', job.session],
      ['status', statusOf(job)],
      ...(job.wakeAt === undefined ? [] : [['next due', new Date(job.wakeAt).toISOString()]]),
      ...job.steps.map(({ name, tool, status }) => [
        'step',
        `${name}${tool ? ` (${tool})` : ''}: ${status}`,
      ]),
      ...approvals.map((one) => ['approval', `${one.id} ${one.tool} ${visibleJson(one.args)}`]),
      ...questions.flatMap((one) => [
        ['question', `${one.id} ${one.question}`],
        ['', `schema: ${visibleJson(one.schema)}`],
        ...(one.data === undefined ? [] : [['', `data: ${visibleJson(one.data)}`]]),
      ]),
      ...(job.result ? [['result', job.result.content]] : []),
    ]),
  );
  if (job.status === 'unknown') writeNote('`decotool outcomes` lists what a person must settle.');
}

async function resume(tools: ToolManager, options: Options, id: string): Promise<void> {
  const job = await tools.findJob(id);
  // Without its tool, a pass would stop a job that another process can finish.
  if (job && !job.result && isGone(tools, job.tool))
    throw new ConfigError(
      `No tool is named ${job.tool} here, so its job is left as it is. Use the --config that has the tool.`,
    );
  await print(tools, await tools.resumeJob(id), options);
}

async function cancel(tools: ToolManager, options: Options, id: string): Promise<void> {
  const result = await tools.cancelJob(id, { reason: options.reason });
  await print(tools, result, options);
  // A cancellation that holds is this command's success.
  process.exitCode = !result.success && result.error.code === 'CANCELLED' ? 0 : 1;
  if (result.success) writeNote('It had already finished, and that result stands.');
}

async function answer(
  tools: ToolManager,
  options: Options,
  id: string,
  text: string,
): Promise<void> {
  const result = await tools.answer(id, parseAnswer(text), {
    principal: scopeOf(options).principal,
    session: options.session,
  });
  await print(tools, result, options);
  if (result.success) writeNote('A worker, or `decotool jobs resume`, goes on with the job.');
  else if (result.error.code === 'FORBIDDEN')
    writeNote('Give the --user, --tenant and --session that `decotool jobs` shows for the job.');
}

function parseAnswer(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new ConfigError(`The answer isn't JSON: ${messageOf(error)}`);
  }
}

async function print(tools: ToolManager, result: ToolResult, { json }: Options): Promise<void> {
  const { printResults } = await import('../print-results.js');
  printResults([result], json ? 'json' : 'content');
  await explainApprovals(tools, [result]);
  if (result.success) return;
  const { code, jobId, questionIds, wakeAt } = result.error;
  if (questionIds) writeNote(`To see what it asks, run: decotool jobs show ${jobId}`);
  if (code === 'IN_PROGRESS' && wakeAt)
    writeNote(`It is next due at ${new Date(wakeAt).toISOString()}.`);
}

function asks({ id, question }: Question): string {
  return `question ${id}: ${question}`;
}

function statusOf({ status, result }: Job): string {
  return result?.success === false ? `${status} (${result.error.code})` : status;
}

function asPlainData(job: Job): object {
  const { result } = job;
  return result?.success ? { ...job, result: { ...result, data: resultJsonOf(result.data) } } : job;
}
