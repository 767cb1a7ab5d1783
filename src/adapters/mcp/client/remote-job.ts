// A remote call as a durable method. Each request that may run the tool is a step with the tool's
// effect, so a write is sent once. Open jobs hold these steps' names and values: keep both readable.
import { setTimeout as delay } from 'node:timers/promises';
import type {
  CallToolResult,
  ElicitResult,
  InputRequests,
  Tool,
} from '@modelcontextprotocol/client';
import { isConfigError } from '../../../core/errors.js';
import type { Policy } from '../../../core/policy.js';
import { isRecord } from '../../../core/types.js';
import type { DurableContext, StepContext, ToolError } from '../../../index.js';
import { declaredParameters } from '../../../schema/parameters.js';
import type { Link } from './connection.js';
import type { Failures } from './failures.js';
import type { Heard, HeldCalls } from './held-calls.js';
import { readResult } from './read-result.js';
import { callOptions, type RemoteCaller } from './remote-caller.js';
import { callOrStart, cancelTask, getTask, updateTask, type TaskState } from './remote-tasks.js';

/** A tool, and the way to it. */
export interface RemoteTarget {
  readonly caller: RemoteCaller;
  readonly held: HeldCalls<Turn>;
  readonly tool: Tool;
  readonly policy: Policy;
  readonly isTaskOnly: boolean;
}

/** What came of one request. Any other value of its step is a person's verdict, and is the call's result. */
export type Turn =
  | { readonly mcp: 'result'; readonly result: CallToolResult }
  | { readonly mcp: 'task'; readonly task: TaskState }
  | { readonly mcp: 'input'; readonly requests: InputRequests; readonly state?: string | undefined }
  | { readonly mcp: 'held'; readonly requests: InputRequests; readonly key: string }
  | { readonly mcp: 'lost' };

type Responses = Record<string, ElicitResult>;

const TURNS: unknown[] = ['result', 'task', 'input', 'held', 'lost'];
const ENDED = ['completed', 'failed', 'cancelled'];
const USUAL_POLL_MS = 1000;
const SHORTEST_POLL_MS = 100;
const LONGEST_POLL_MS = 300_000;
/** Each poll is two steps, so polls thin out. A result is then late by about a tenth of the task's time. */
const POLL_GROWTH = 1.1;
const MOST_SILENT_POLLS = 100;
const CANCEL_WAITS_MS = [0, 100, 400, 1500];
const UNKNOWN_TASK = -32602;

/** One pass over one call. */
export class RemoteJob {
  readonly #failures: Failures;
  readonly #isRead: boolean;
  /** How the remote work has failed, which tells the undos whether anything may remain. */
  #failure: ToolError | undefined;

  constructor(
    private readonly target: RemoteTarget,
    private readonly args: object,
    private readonly job: DurableContext,
  ) {
    this.#failures = target.caller.failuresUnder(target.policy);
    this.#isRead = target.policy.effect === 'read' && !target.policy.once;
  }

  async run(): Promise<unknown> {
    let turn = await this.#turn('call', (step) => this.#call(step, {}));
    for (let round = 1; isRecord(turn) && TURNS.includes(turn.mcp); round++) {
      if (turn.mcp === 'result') return readResult(turn.result);
      if (turn.mcp === 'task') return this.#follow(turn.task);
      if (turn.mcp === 'lost')
        throw this.#failed(
          this.#failures.unfinished('asked its question in a call that has since been lost'),
        );
      const asking = turn;
      const responses = await this.#ask(`question ${round}`, asking.requests);
      if (Object.keys(responses).length === 0)
        await this.job.sleep(`wait ${round}`, pollDelay(SHORTEST_POLL_MS, round));
      turn = await this.#turn(`answer ${round}`, async (step) => {
        if (asking.mcp === 'input')
          return this.#call(step, { inputResponses: responses, requestState: asking.state });
        const heard = await this.target.held.answer(asking.key, step.signal, responses.form!);
        return heard ? turnOf(heard, asking.key) : { mcp: 'lost' };
      });
    }
    return turn;
  }

  #turn(name: string, send: (step: StepContext) => Promise<Turn>): Promise<Turn> {
    const { effect, once } = this.target.policy;
    const sent = this.job.step(name, send, {
      effect: once ? 'write' : effect,
      undo: (turn, { signal }) => this.#undo(turn, signal),
    });
    return sent.catch((failure: ToolError) => Promise.reject(this.#failed(failure)));
  }

  async #call({ idempotencyKey: key, signal }: StepContext, more: object): Promise<Turn> {
    const { caller, held, tool, isTaskOnly } = this.target;
    const params = { name: tool.name, arguments: { ...this.args }, ...more };
    const heard = await held.start(key, signal, async (asker, stop): Promise<Turn> => {
      const options = callOptions(tool, this.job, stop);
      const answer = await this.#send((link) =>
        link.elicitations.during(asker, () => callOrStart(link, params, options, isTaskOnly)),
      );
      if ('task' in answer) return { mcp: 'task', task: answer.task };
      const { result } = answer;
      if (caller.sdk.isInputRequiredResult(result))
        return { mcp: 'input', requests: result.inputRequests ?? {}, state: result.requestState };
      if (result.isError) throw this.#failures.reported(result);
      return { mcp: 'result', result };
    });
    return turnOf(heard, key);
  }

  /** Only forms can be questions. */
  async #ask(name: string, requests: InputRequests): Promise<Responses> {
    const server = this.target.caller.name;
    const forms = Object.entries(requests).map(([key, request]) => {
      const form = readForm(request);
      if (form) return { key, ...form };
      throw this.#failures.needsInput(Object.values(requests).map((one) => one?.params));
    });
    const answers = forms.map(async ({ key, message, schema }) => {
      const question = `${server} asks: ${message}`;
      const content = await this.job.ask(`${name}: ${key}`, { question, schema, data: { server } });
      return [key, { action: 'accept', content }];
    });
    return Object.fromEntries(await Promise.all(answers));
  }

  async #follow(started: TaskState): Promise<unknown> {
    const { taskId } = started;
    const answers = new Map<string, ElicitResult>();
    let task: TaskState = { ...started, status: 'working' };
    let [polls, silent] = [0, 0];
    while (!ENDED.includes(task.status)) {
      if (task.status === 'input_required' && !task.inputRequests)
        throw this.#failures.needsInput([]);
      const requests = Object.entries(task.inputRequests ?? {});
      const fresh = requests.filter(([key]) => !answers.has(key));
      const given = await this.#ask('task', Object.fromEntries(fresh));
      for (const [key, answer] of Object.entries(given)) answers.set(key, answer);
      if (polls > 0 && fresh.length === 0)
        await this.job.sleep(`sleep ${polls}`, pollDelay(task.pollMs, polls - 1));

      // An answer is sent again only while the server still lists its question.
      const due = Object.fromEntries(requests.map(([key]) => [key, answers.get(key)!]));
      const poll = ({ signal }: StepContext): Promise<TaskState | 'lost'> =>
        this.#poll(taskId, due, signal);
      const latest = await this.job
        .step(`poll ${++polls}`, poll, { effect: 'read' })
        .catch(() => undefined);
      silent = latest ? 0 : silent + 1;
      if (latest === 'lost' || silent === MOST_SILENT_POLLS)
        throw this.#failed(
          this.#failures.unfinished("started a task, and can't say what became of it"),
        );
      task = latest ?? { ...task, status: 'working', inputRequests: undefined };
    }
    const { result, status, message } = task;
    if (result && !result.isError) return readResult(result);
    throw this.#failed(
      result
        ? this.#failures.reported(result)
        : this.#failures.unfinished(`gave no result for its task, which is ${status}`, message),
    );
  }

  async #poll(
    taskId: string,
    answers: Responses,
    signal: AbortSignal,
  ): Promise<TaskState | 'lost'> {
    const { sdk } = this.target.caller;
    if (Object.keys(answers).length > 0)
      await this.#send((link) => updateTask(link, taskId, answers, { signal })).catch(() => {});
    return this.#send((link) =>
      getTask(sdk, link, taskId, { signal }).catch((error: unknown) => {
        if (error instanceof sdk.ProtocolError && error.code === UNKNOWN_TASK) return 'lost';
        throw error;
      }),
    );
  }

  /** It throws where the call may have had its effect, so that the job is left partly done. */
  async #undo(turn: Turn | undefined, signal: AbortSignal): Promise<void> {
    if (turn?.mcp === 'input') return;
    const isStopped = await this.#stop(turn, signal);
    const mayRemain = this.#failure
      ? this.#failure.code === 'OUTCOME_UNKNOWN'
      : !isStopped || !!this.target.policy.once;
    if (mayRemain && !this.#isRead)
      throw new Error("The remote call may have taken effect, and can't be taken back.");
  }

  /** Tells the server to stop, and says whether it did so before the work was done. */
  async #stop(turn: Turn | undefined, signal: AbortSignal): Promise<boolean> {
    if (turn?.mcp === 'held') {
      this.target.held.drop(turn.key);
      return true;
    }
    if (turn?.mcp !== 'task') return false;
    const { taskId } = turn.task;
    for (const ms of this.#failure ? [0] : CANCEL_WAITS_MS) {
      await delay(ms, undefined, { signal });
      await this.#send((link) => cancelTask(link, taskId, { signal })).catch(() => {});
      const task = await this.#poll(taskId, {}, signal).catch(() => undefined);
      if (task === 'lost') return false;
      if (task && ENDED.includes(task.status)) return task.status === 'cancelled';
    }
    return false;
  }

  #send<T>(request: (link: Link) => Promise<T>): Promise<T> {
    return this.target.caller.send(this.job, this.#failures, request);
  }

  #failed(failure: ToolError): ToolError {
    return (this.#failure = failure);
  }
}

function turnOf(heard: Heard<Turn>, key: string): Turn {
  if ('response' in heard) return heard.response;
  return {
    mcp: 'held',
    key,
    requests: { form: { method: 'elicitation/create', params: heard.asked } },
  };
}

function readForm(
  request: unknown,
): { message: string; schema: Record<string, unknown> } | undefined {
  if (!isRecord(request) || request.method !== 'elicitation/create' || !isRecord(request.params))
    return undefined;
  const { message, requestedSchema: schema } = request.params;
  if (typeof message !== 'string' || !isRecord(schema)) return undefined;
  try {
    declaredParameters(schema, 'The form');
    return { message, schema };
  } catch (error) {
    if (isConfigError(error)) return undefined;
    throw error;
  }
}

function pollDelay(advised: number | undefined, polls: number): number {
  const first = Math.max(advised ?? USUAL_POLL_MS, SHORTEST_POLL_MS);
  return Math.min(first * POLL_GROWTH ** polls, LONGEST_POLL_MS);
}
