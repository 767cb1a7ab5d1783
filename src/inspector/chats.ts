import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../core/errors.js';
import { DEFAULT_SESSION, sessionGroup } from '../core/scope.js';
import { Agent, type AgentRun, type Job, type Scope } from '../index.js';
import { findLeftWork, workToWatch } from '../views/left-work.js';
import type { CallLog } from './call-log.js';
import { messageView, standingOf } from './chat-messages.js';
import { ChatRun } from './chat-run.js';
import type { LiveTools, Loaded, Project } from './live-tools.js';
import type { ChatView } from './page/protocol.js';
import { Refusal } from './requests.js';

/** What the store doesn't hold of one conversation. */
interface Chat {
  readonly scope: Scope & { session: string };
  /** Its latest run. */
  readonly run: ChatRun;
  isRunning: boolean;
  /** Settles when that run is over. */
  ended?: Promise<void>;
  note?: ChatView['note'];
  /** The approvals that its last run waits for, and the jobs that wait for a person. */
  awaited: string[];
}

const SHOWN_MESSAGES = 200;
const JOB_POLL_MS = 500;

/** The page's conversations with the project's agent. */
export class Chats {
  readonly #chats = new Map<string, Chat>();
  readonly #agents = new WeakMap<Loaded, Promise<Agent>>();

  constructor(
    private readonly project: Project,
    private readonly live: LiveTools,
    private readonly log: CallLog,
  ) {}

  view(scope: Scope): Promise<ChatView> {
    return this.live.use(async (manager) => {
      const agent = await this.#agent();
      // Read first: a run that ends meanwhile must not be missing from both.
      const { run, isRunning, note } = this.#chats.get(sessionGroup(scope)) ?? {};
      const messages = await agent.history(named(scope), { limit: SHOWN_MESSAGES });
      const last = messages.at(-1);
      const isAnswered = !last || (last.role === 'assistant' && last.toolCalls.length === 0);
      const standings = await Promise.all(
        messages.map((one) => standingOf(manager, one, isRunning ? run : undefined)),
      );
      const asked = messages.flatMap(({ questionIds = [] }) => questionIds);
      const open = asked.length > 0 ? await manager.pendingQuestions(named(scope)) : [];
      const waitsFor = standings.some((standing) => standing === 'pending')
        ? 'an approval'
        : open.some(({ id }) => asked.includes(id)) && 'an answer';
      return {
        model: nameOf(agent),
        messages: messages.flatMap((one, at) => messageView(one, standings[at])),
        running: isRunning ? { text: run!.text } : undefined,
        note: waitsFor ? { text: `It is waiting for ${waitsFor}.`, tone: 'wait' } : note,
        canResume: !isRunning && !isAnswered && !waitsFor && !this.log.isBusy(scope),
      };
    });
  }

  /** Starts a run in the background: for a message, or with none, from where the last one stopped. */
  start(scope: Scope, message: string | undefined): Promise<void> {
    return this.live.use(async (manager) => {
      const agent = await this.#agent();
      const earlier = this.#chats.get(sessionGroup(scope));
      if (earlier?.isRunning)
        throw new Refusal(409, 'The agent is still answering. Wait, or stop it.');
      const run = new ChatRun(
        { log: this.log, manager, scope, model: nameOf(agent), message },
        message === undefined ? earlier?.run : undefined,
      );
      const chat: Chat = { scope: named(scope), run, isRunning: true, awaited: [] };
      const options = { ...run.options, ...chat.scope };
      this.#chats.set(sessionGroup(scope), chat);
      chat.ended = (message === undefined ? agent.resume(options) : agent.run(message, options))
        .then(
          (result) => {
            finish(chat, result);
            void this.#follow(chat, result);
          },
          (error: unknown) => {
            run.fail(error);
            chat.note = {
              text: run.controller.signal.aborted ? 'Stopped.' : messageOf(error),
              tone: 'bad',
            };
          },
        )
        .finally(() => (chat.isRunning = false));
    });
  }

  stop(scope: Scope): void {
    this.#chats.get(sessionGroup(scope))?.run.controller.abort();
  }

  /** Goes on with the page's conversation that waited for this approval or job, if there is one. */
  async resumeAfter(id: string): Promise<void> {
    const resume = async (key: string): Promise<void> => {
      // The decision may have come before the run had paused.
      await this.#chats.get(key)!.ended;
      const chat = this.#chats.get(key)!;
      if (chat.awaited.includes(id)) await this.#resume(chat);
    };
    await Promise.all([...this.#chats.keys()].map(resume));
  }

  /** Stands in for a worker, for this conversation alone: it goes on when staff decide, or a job has ended or is due. */
  async #follow(chat: Chat, run: AgentRun): Promise<void> {
    const watched = workToWatch(run);
    while (watched.length > 0) {
      await setTimeout(JOB_POLL_MS, undefined, { ref: false });
      // A store that can't be read has a notice already.
      const jobs = await this.live
        .use((manager) => Promise.all(watched.map((job) => findLeftWork(manager, job))))
        .catch(() => []);
      if (this.#chats.get(sessionGroup(chat.scope)) !== chat) return;
      if (jobs.some(hasEndedOrIsDue)) return this.#resume(chat);
    }
  }

  #resume(chat: Chat): Promise<void> {
    return this.start(chat.scope, undefined).catch((error: unknown) => {
      chat.note = { text: messageOf(error), tone: 'bad' };
    });
  }

  #agent(): Promise<Agent> {
    const loaded = this.live.current;
    const { config, manager: tools } = loaded;
    if (!this.#agents.has(loaded)) {
      const made = this.project
        .chooseModel(config)
        .then((model) => new Agent({ ...config.agent, tools, model }));
      this.#agents.set(loaded, made);
    }
    return this.#agents.get(loaded)!;
  }
}

function finish(chat: Chat, run: AgentRun): void {
  const { status, reason, detail, approvals, questions = [], pendingJobs = [] } = run;
  chat.run.endStep(
    reason === 'model_unavailable' ? { code: 'UNAVAILABLE', message: detail } : undefined,
  );
  chat.awaited = [...approvals, ...questions].flatMap(({ id, jobId }) => [id, jobId ?? id]);
  const tools = pendingJobs.map(({ tool }) => tool).join(', ');
  if (tools) chat.note = { text: `Still to come: the result of ${tools}.`, tone: 'wait' };
  if (status === 'escalated')
    chat.note = { text: `Escalated (${reason}). ${detail ?? ''}`, tone: 'wait' };
}

function hasEndedOrIsDue(job: Pick<Job, 'status' | 'wakeAt'> | undefined): boolean {
  if (!job || job.status === 'finished') return true;
  return job.status === 'waiting' && (job.wakeAt ?? Infinity) <= Date.now();
}

function named(scope: Scope): Chat['scope'] {
  return { ...scope, session: scope.session ?? DEFAULT_SESSION };
}

function nameOf({ model }: Agent): string {
  return model.name ?? 'the model';
}
