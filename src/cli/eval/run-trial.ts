import { isConfigError, messageOf } from '../../core/errors.js';
import {
  Agent,
  ConfigError,
  MemoryStore,
  ModelError,
  ToolManager,
  type AgentEvent,
  type AgentRun,
  type Approval,
  type Config,
  type Model,
  type Provider,
  type Usage,
} from '../../index.js';
import type { EvalCall, EvalTask, EvalTrial } from '../../testing/define-eval.js';
import { recordCalls } from './record-calls.js';

const SESSION = 'eval';
/** A preview that changes every time would be asked about without end. */
const MOST_APPROVALS = 1000;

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
    const { runs, approvals, usages, providerFailure } = await converse(task, agent, tools, signal);
    const seen = { text: runs.at(-1)?.text ?? '', calls: calls() };
    const scope = { session: SESSION, principal: task.principal };
    return {
      ...seen,
      failure:
        providerFailure ?? (await check(task, { ...seen, runs, approvals, tools, scope, get })),
      unanswered: providerFailure !== undefined,
      inputTokens: usages.reduce((sum, usage) => sum + usage.inputTokens, 0),
      outputTokens: usages.reduce((sum, usage) => sum + usage.outputTokens, 0),
    };
  } finally {
    await tools.close();
  }
}

async function converse(
  { messages, principal, locals, only, approve = false }: EvalTask,
  agent: Agent,
  tools: ToolManager,
  signal: AbortSignal,
): Promise<{ runs: AgentRun[]; approvals: Approval[]; usages: Usage[]; providerFailure?: string }> {
  const runs: AgentRun[] = [];
  const approvals: Approval[] = [];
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
      if (type === 'usage') usages.push(event.usage);
      if (type === 'step' || type === 'discarded') replyDiscarded = type === 'discarded';
    },
  };
  try {
    for (const message of messages) {
      let run = await agent.run(message, options);
      while (run.status === 'paused') {
        for (const approval of run.approvals) {
          if (
            approvals.some(({ id }) => id === approval.id) ||
            approvals.length >= MOST_APPROVALS
          ) {
            throw new ConfigError(
              `\`approve\` doesn't settle the request for ${approval.tool}. Check its edited arguments, and that the tool's preview holds still.`,
            );
          }
          approvals.push(approval);
          const answer = typeof approve === 'function' ? await approve(approval) : approve;
          const decision = typeof answer === 'boolean' ? { approve: answer } : answer;
          await tools.decide(approval.id, { locals, signal, ...decision });
        }
        run = await agent.resume(options);
      }
      runs.push(run);
      // Replies that came but were of no use are the model's own doing.
      if (run.reason === 'model_unavailable' && !replyDiscarded) {
        return { runs, approvals, usages, providerFailure: run.detail ?? run.reason };
      }
    }
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return { runs, approvals, usages, providerFailure: error.message };
  }
  return { runs, approvals, usages };
}

async function check(task: EvalTask, trial: EvalTrial): Promise<string | undefined> {
  try {
    return (await task.check(trial)) === false ? 'The check gave false.' : undefined;
  } catch (error) {
    if (isConfigError(error)) throw error;
    return messageOf(error);
  }
}
