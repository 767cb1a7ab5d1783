import { checkOptions } from '../core/check-options.js';
import { nodeCrypto } from '../core/crypto.js';
import type { ToolDefinition } from '../core/definition.js';
import { ConfigError } from '../core/errors.js';
import type { Part } from '../core/parts.js';
import { checkScope, sessionGroup, type Scope } from '../core/scope.js';
import { internalsOf } from '../manager/internals.js';
import type { ToolManager } from '../manager/tool-manager.js';
import { readAppended, type NewMessage } from './append.js';
import { agentAsTool, type AsToolOptions } from './as-tool.js';
import { markAppended, withSources } from './copied-text.js';
import { withCurrentUser } from './current-user.js';
import { readHistory, type HistoryOptions, type StoredMessage } from './history.js';
import { readInput } from './input.js';
import { beginLateTurn } from './late-results.js';
import { pendingJobsOf } from './left-behind.js';
import { beginTurn, latestTurn } from './loop.js';
import { admit, finishMarked, startOf, VISIT, type WorkerVisit } from './marked-run.js';
import type { Model } from './model.js';
import { makeObservable } from './observer.js';
import { readOptions, type AgentOptions, type Settings } from './options.js';
import { restartTurn } from './regenerate.js';
import { RepeatedMessageError, type AgentRun, type PendingJob, type RunOptions } from './run.js';
import { outputFor, withConversation } from './run-context.js';
import {
  refuseIfStopped,
  stopSession,
  untilStopped,
  watchForStop,
  withStoppableRun,
} from './stop.js';

const settingsByAgent = new WeakMap<Agent, Settings>();

/** Lets a model use a manager's tools until it has an answer, needs approval, or should give up. */
export class Agent<Output = unknown> {
  /** The model that it asks. */
  readonly model: Model;
  /** The manager that runs its calls, and decides its approvals. */
  readonly tools: ToolManager;

  constructor(options: AgentOptions<Output>) {
    const settings = readOptions(options);
    outputFor(internalsOf(settings.tools).runtime, settings.output);
    settingsByAgent.set(this, settings);
    makeObservable(this, settings);
    this.model = settings.model;
    this.tools = settings.tools;
  }

  /**
   * Answers a user's message. On a session that has a conversation, it continues that, and denies
   * any approval that the conversation still waits for, except those that are for staff.
   */
  async run<Answer = Output>(
    input: string | readonly Part[],
    options: RunOptions<Answer> = {},
  ): Promise<AgentRun<NoInfer<Answer>>> {
    const settings = settingsOf(this);
    const message = readInput(input, settings.mediaBytes, 'Agent.run');
    const { session, messageId, regenerate } = options;
    if (messageId !== undefined && typeof messageId !== 'string')
      throw new ConfigError('Agent.run: `messageId` must be a string.');
    if (regenerate && (session === undefined || messageId === undefined))
      throw new ConfigError('Agent.run: `regenerate` needs the `session` and the `messageId`.');
    const opening = { ...message, messageId, ...(options.stoppable && { stoppable: true }) };
    return withStoppableRun(
      settings,
      session ?? nodeCrypto().randomUUID(),
      options,
      async (context) => {
        const earlier =
          messageId !== undefined && (await context.conversation.findTurn('messageId', messageId));
        if (earlier && !regenerate) {
          throw new RepeatedMessageError(
            `The session already has the message ${JSON.stringify(messageId)}. To go on with its run, call resume.`,
          );
        }
        const turn = earlier
          ? await restartTurn(context, earlier, opening, startOf(context))
          : await beginTurn(context, [opening], startOf(context));
        return finishMarked(context, turn);
      },
    );
  }

  /**
   * Goes on with a session's last run: after decisions and answers, or after a crash, an error or
   * an abort. A run that still waits comes back paused. One that has ended comes back as it was,
   * unless the session has a late result, which the model then gets in a new run.
   */
  async resume<Answer = Output>(
    options: RunOptions<Answer> & { session: string },
  ): Promise<AgentRun<NoInfer<Answer>>> {
    checkSession(options, 'resume');
    const settings = settingsOf(this);
    const { refreshPrincipal } = internalsOf(this.tools).runtime;
    const current = refreshPrincipal ? await withCurrentUser(settings, options) : options;
    return withStoppableRun(settings, options.session, current, async (context) => {
      const visit = (options as { [VISIT]?: WorkerVisit })[VISIT];
      if (visit) await admit(context, latestTurn(context), visit.mark);
      if (latestTurn(context).stoppable && !options.stoppable) await watchForStop(context);
      const turn = (await beginLateTurn(context)) ?? latestTurn(context);
      await refuseIfStopped(context, turn);
      return finishMarked(context, turn, visit);
    });
  }

  /**
   * Ends a session's run for good, in whichever process it is, and keeps the text that it has shown.
   * Only a `stoppable` run is interrupted. Any other is ended if it pauses or fails.
   * Returns true once nothing is left of it, or false if it is still ending after two seconds.
   */
  async stop(options: Scope & Pick<RunOptions, 'locals'> & { session: string }): Promise<boolean> {
    checkSession(options, 'stop');
    return stopSession(settingsOf(this), options);
  }

  /**
   * Does work that belongs to a session's run, such as deciding its approvals, with a signal that
   * `stop` aborts. If the run is stopped already, it rejects with `RunStoppedError` instead.
   */
  async untilStopped<T>(
    scope: Scope & { session: string },
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    checkSession(scope, 'untilStopped');
    return untilStopped(settingsOf(this), scope, work);
  }

  /** A session's messages, oldest first. It doesn't wait for a run that is under way. */
  async history(
    scope: Scope & { session: string },
    options: HistoryOptions = {},
  ): Promise<StoredMessage[]> {
    checkSession(scope, 'history');
    const { runtime } = internalsOf(this.tools);
    const messages = await readHistory(runtime.store, sessionGroup(scope), options);
    return withSources(runtime, scope, messages);
  }

  /** A session's jobs whose results will come late. It doesn't wait for a run that is under way. */
  async pendingJobs(scope: Scope & { session: string }): Promise<PendingJob[]> {
    checkSession(scope, 'pendingJobs');
    return pendingJobsOf(internalsOf(this.tools).runtime.store, sessionGroup(scope));
  }

  /** Adds messages without asking the model, all or none. Like `run`, it denies what is still pending. */
  async append(
    scope: Scope & Pick<RunOptions, 'source'> & { session: string },
    messages: readonly NewMessage[],
    options: Pick<RunOptions, 'source'> = {},
  ): Promise<void> {
    checkSession(scope, 'append');
    checkOptions(options, ['source'], 'Agent.append');
    const settings = settingsOf(this);
    const openings = readAppended(messages, settings.mediaBytes);
    if (openings.length > 0)
      await withConversation(
        settings,
        scope.session,
        { ...scope, source: options.source ?? scope.source },
        async (context) => {
          await markAppended(context, messages);
          await beginTurn(context, openings);
        },
      );
  }

  /** This agent as a tool that takes `{ task }`, for another agent's manager. */
  asTool(options: AsToolOptions): ToolDefinition {
    return agentAsTool(settingsOf(this), options);
  }
}

export function settingsOf(agent: Agent): Settings {
  const settings = settingsByAgent.get(agent);
  if (!settings) throw new ConfigError('Expected an agent made by `new Agent({ … })`.');
  return settings;
}

function checkSession(scope: Scope, method: string): void {
  if (scope?.session === undefined) {
    throw new ConfigError(
      `Agent.${method}: \`session\` is missing. Pass the \`session\` of the run, as in { session, principal }.`,
    );
  }
  checkScope(scope);
}
