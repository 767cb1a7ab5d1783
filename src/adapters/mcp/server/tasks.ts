// MCP's tasks extension. A task is a job and has its id, so nothing more is stored.
import type { ServerContext } from '@modelcontextprotocol/server';
import type {
  DetailedTask,
  Task,
  TasksExtension,
  TaskToolResult,
} from '@modelcontextprotocol/server/ext/tasks';
import { jobUnderWay } from '../../../core/result.js';
import type { RelayedJob, RelayJobOptions, ToolResult } from '../../../index.js';
import { toCallResult, type Recipient } from './call-result.js';
import { canPrompt, promptsFor, readResponses } from './prompts.js';
import type { ServerSdk } from './sdk.js';

type Follow = (id: string, options?: RelayJobOptions) => Promise<RelayedJob | undefined>;

const SHORTEST_POLL_MS = 1000;
const LONGEST_POLL_MS = 60_000;
const PROMPTS = 'prompts';

/** The tasks of one caller. */
export class JobTasks {
  readonly extension: TasksExtension;

  constructor(
    private readonly sdk: ServerSdk,
    private readonly follow: Follow,
    private readonly recipientFor: (tool: string) => Recipient,
  ) {
    this.extension = new sdk.TasksExtension(
      {
        create: async ({ context }) => context!.task as Task,
        get: (id, access) => this.#get(id, access?.principal === PROMPTS),
        update: async (id, responses) =>
          !!(await follow(id, readResponses(responses, { isTask: true }))),
        cancel: async (id) => !!(await follow(id, { cancel: true })),
      },
      // `follow` knows the user. This is the one value that the SDK hands from a request to the store.
      { principal: (context) => (canPrompt(sdk, context) ? PROMPTS : undefined) },
    );
  }

  /** A task for a call that is under way, if its client takes tasks. */
  async offer(result: ToolResult, request: ServerContext): Promise<TaskToolResult | undefined> {
    const id = this.sdk.declaresTasksExtension(request) ? jobUnderWay(result) : undefined;
    const job = id === undefined ? undefined : await this.follow(id);
    return job && this.extension.create(request, { context: { task: summary(id!, job) } });
  }

  async #get(id: string, prompts: boolean): Promise<DetailedTask | undefined> {
    const job = await this.follow(id);
    if (!job) return undefined;
    const { result, endedAt, tool } = job;
    const task = summary(id, job);
    const failure = result.success ? undefined : result.error;
    if (endedAt && failure?.code === 'CANCELLED') return { ...task, status: 'cancelled' };
    if (endedAt && failure?.code === 'INTERNAL_ERROR') {
      const error = { code: this.sdk.INTERNAL_ERROR, message: failure.message };
      return { ...task, status: 'failed', error };
    }
    if (endedAt)
      return {
        ...task,
        status: 'completed',
        result: toCallResult(result, this.recipientFor(tool)),
      };
    const inputRequests = prompts ? promptsFor(job) : {};
    return Object.keys(inputRequests).length > 0
      ? { ...task, status: 'input_required', inputRequests }
      : { ...task, status: 'working', statusMessage: failure?.message };
  }
}

function summary(taskId: string, { startedAt, endedAt, result }: RelayedJob): Task {
  // A question's `wakeAt` is its expiry, but it may be answered at any time.
  const wakeAt = !result.success && jobUnderWay(result) ? (result.error.wakeAt ?? 0) : 0;
  return {
    taskId,
    status: 'working',
    createdAt: startedAt.toISOString(),
    lastUpdatedAt: (endedAt ?? startedAt).toISOString(),
    ttlMs: null,
    pollIntervalMs: Math.min(Math.max(wakeAt - Date.now(), SHORTEST_POLL_MS), LONGEST_POLL_MS),
  };
}
