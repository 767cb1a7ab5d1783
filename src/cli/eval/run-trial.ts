import { isConfigError, messageOf } from '../../core/errors.js';
import {
  Agent,
  MemoryStore,
  ModelError,
  ToolManager,
  type AgentEvent,
  type AgentRun,
  type Config,
  type Model,
  type Provider,
  type RunOptions,
  type Usage,
} from '../../index.js';
import type { EvalCall, EvalTask, EvalTrial } from '../../testing/define-eval.js';
import { recordCalls } from './record-calls.js';
import { TrialUser } from './trial-user.js';

const SESSION = 'eval';
/** A model may start new work at every late result. */
const MOST_LATE_RUNS = 20;

/** How one trial went. */
export interface Outcome {
  /** Why it didn't pass. */
  failure: string | undefined;
  /** The provider failed, so the trial says nothing of the model or the tools. */
  unanswered: boolean;
  text: string;
  calls: readonly EvalCall[];
  inputTokens: number;
  outputTokens: number;
}

/** Holds a task's conversation with a new manager and an empty store, and checks it. */
export async function runTrial(
  task: EvalTask,
  config: Config,
  model: Model,
  signal: AbortSignal,
): Promise<Outcome> {
  const { agent: agentOptions, ...managerOptions } = config;
  const { middleware, calls } = recordCalls();
  let get!: EvalTrial['get'];
  const services: Provider = {
    token: Symbol('services'),
    useFactory: (container) => (get = (token) => container.resolve(token as string)),
  };
  const tools = await ToolManager.create({
    ...managerOptions,
    providers: [...(config.providers ?? []), ...(task.providers ?? []), services],
    middleware: [middleware, ...(config.middleware ?? [])],
    store: new MemoryStore(),
  });
  try {
    const agent = new Agent({ ...agentOptions, tools, model });
    const user = new TrialUser(task);
    const { runs, usages, providerFailure } = await converse(task, agent, user, signal);
    const { approvals, questions } = user;
    const asked = { approvals, ...(questions.length > 0 && { questions }) };
    const seen = { text: runs.at(-1)?.text ?? '', calls: calls() };
    const scope = { session: SESSION, principal: task.principal };
    return {
      ...seen,
      failure:
        providerFailure ?? (await check(task, { ...seen, runs, ...asked, tools, scope, get })),
      unanswered: providerFailure !== undefined,
      inputTokens: usages.reduce((sum, usage) => sum + usage.inputTokens, 0),
      outputTokens: usages.reduce((sum, usage) => sum + usage.outputTokens, 0),
    };
  } finally {
    await tools.close();
  }
}

async function converse(
  { messages, principal, locals, only }: EvalTask,
  agent: Agent,
  user: TrialUser,
  signal: AbortSignal,
): Promise<{ runs: AgentRun[]; usages: Usage[]; providerFailure?: string }> {
  const runs: AgentRun[] = [];
  const { tools } = agent;
  let requests = 0;
  const usages: Usage[] = [];
  let replyDiscarded = false;
  const options = {
    session: SESSION,
    principal,
    locals,
    only,
    signal,
    onEvent(event: AgentEvent) {
      const { type } = event;
      if (type === 'step') requests++;
      if (type === 'usage') usages.push(event.usage);
      if (type === 'step' || type === 'discarded') replyDiscarded = type === 'discarded';
    },
  };
  try {
    for (const message of messages) {
      let run = await user.settle(await agent.run(message, options), agent, options);
      runs.push(run);
      for (
        let late = 0;
        late < MOST_LATE_RUNS && (await backgroundWork(run, tools, options));
        late++
      ) {
        const before = requests;
        run = await user.settle(await agent.resume(options), agent, options);
        if (requests > before) runs.push(run);
      }
      // Replies that came but were of no use are the model's own doing.
      if (run.reason === 'model_unavailable' && !replyDiscarded) {
        return { runs, usages, providerFailure: run.detail ?? run.reason };
      }
    }
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return { runs, usages, providerFailure: error.message };
  }
  return { runs, usages };
}

/** Waits for the jobs that are at work or due, and gives whether there were any. A trial doesn't wait for a sleep. */
async function backgroundWork(
  { pendingJobs = [], wakeAt = Infinity }: AgentRun,
  tools: ToolManager,
  { locals, signal }: RunOptions,
): Promise<boolean> {
  const atWork = pendingJobs.filter((job) => job.wakeAt === undefined || wakeAt <= Date.now());
  for (const { id, approvalIds } of atWork)
    if (!approvalIds?.includes(id)) await tools.resumeJob(id, { locals, signal });
  return atWork.length > 0;
}

async function check(task: EvalTask, trial: EvalTrial): Promise<string | undefined> {
  try {
    return (await task.check(trial)) === false ? 'The check gave false.' : undefined;
  } catch (error) {
    if (isConfigError(error)) throw error;
    return messageOf(error);
  }
}
