import { nodeCrypto } from '../core/crypto.js';
import { ConfigError } from '../core/errors.js';
import { awaitedApproval } from '../core/result.js';
import { beginTurn, latestTurn, Loop } from './loop.js';
import type { Model } from './model.js';
import { readOptions, type AgentOptions, type Settings } from './options.js';
import type { AgentRun, RunOptions } from './run.js';
import { withConversation } from './run-context.js';

const settingsByAgent = new WeakMap<Agent, Settings>();

/** Lets a model use a manager's tools until it has an answer, needs approval, or should give up. */
export class Agent {
  /** The model that it asks. */
  readonly model: Model;

  constructor(options: AgentOptions) {
    const settings = readOptions(options);
    settingsByAgent.set(this, settings);
    this.model = settings.model;
  }

  /**
   * Answers a user's message. On a session that has a conversation, it continues that, and denies
   * any approval that the conversation still waits for.
   */
  async run(input: string, options: RunOptions = {}): Promise<AgentRun> {
    checkInput(input);
    return withConversation(
      settingsOf(this),
      options.session ?? nodeCrypto().randomUUID(),
      options,
      async (context) => new Loop(context, await beginTurn(context, input)).finish(),
    );
  }

  /**
   * Goes on with a session's last run: after approvals are decided, or after a crash, an error or
   * an abort. A run that still waits comes back paused, and one that has ended comes back as it was.
   */
  async resume(options: RunOptions & { session: string }): Promise<AgentRun> {
    if (options?.session === undefined) {
      throw new ConfigError(
        'Agent.resume: `session` is missing. Pass the `session` of the run to resume.',
      );
    }
    return withConversation(settingsOf(this), options.session, options, (context) =>
      new Loop(context, latestTurn(context)).finish(),
    );
  }
}

/** Whether a session's last run paused, and hasn't been resumed past that. */
export function isWaiting(agent: Agent, scope: RunOptions & { session: string }): Promise<boolean> {
  return withConversation(settingsOf(agent), scope.session, scope, async ({ conversation }) => {
    const results = conversation.turns.at(-1)?.steps.at(-1)?.results ?? [];
    return results.some(awaitedApproval);
  });
}

export function settingsOf(agent: Agent): Settings {
  const settings = settingsByAgent.get(agent);
  if (!settings) throw new ConfigError('Expected an agent made by `new Agent({ … })`.');
  return settings;
}

export function checkInput(input: unknown): void {
  if (typeof input === 'string' && input.trim() !== '') return;
  throw new ConfigError("Agent.run: the user's message must be a string with some text in it.");
}
