// A server's tasks: the extension on revision 2026-07-28, and the older form on 2025-11-25.
import type {
  CallToolRequestOptions,
  CallToolRequestParams,
  CallToolResult,
  InputRequests,
  InputResponses,
  RequestOptions,
} from '@modelcontextprotocol/client';
import { isRecord } from '../../../core/types.js';
import type { Link } from './connection.js';
import { ANY_RESULT } from './list-tools.js';
import type { ClientSdk } from './sdk.js';

/** How a task stands. Jobs store it as a step's value. */
export interface TaskState {
  readonly taskId: string;
  readonly status: string;
  readonly pollMs?: number | undefined;
  readonly message?: string | undefined;
  readonly inputRequests?: InputRequests | undefined;
  readonly result?: CallToolResult | undefined;
}

const isModern = ({ client }: Link): boolean => client.getProtocolEra() === 'modern';

/** Calls a tool whose server may answer with a task. On 2025-11-25, the client must ask for one. */
export async function callOrStart(
  link: Link,
  params: CallToolRequestParams,
  options: CallToolRequestOptions,
  isTaskOnly: boolean,
): Promise<{ task: TaskState } | { result: CallToolResult }> {
  if (isTaskOnly && !isModern(link)) {
    const request = { method: 'tools/call', params: { ...params, task: {} } };
    const created = await link.client.request(request, ANY_RESULT, options);
    return { task: readTask(isRecord(created) && created.task) };
  }
  const outcome = await link.tasks.callTool(params, { ...options, allowInputRequired: true });
  return outcome.kind === 'task' ? { task: readTask(outcome.task) } : { result: outcome.result };
}

export async function getTask(
  sdk: ClientSdk,
  link: Link,
  taskId: string,
  options: RequestOptions,
): Promise<TaskState> {
  const request = (method: string): Promise<unknown> =>
    link.client.request({ method, params: { taskId } }, ANY_RESULT, options);
  const told = isModern(link) ? await link.tasks.get(taskId, options) : await request('tasks/get');
  const task = { ...readTask(told), taskId };
  const { inputRequests, result: inline } = told as TaskState;
  // On 2025-11-25, a tool's own error also counts as `failed`.
  const mustFetch = !isModern(link) && ['completed', 'failed'].includes(task.status);
  const result = !mustFetch
    ? inline
    : await request('tasks/result').catch((error: unknown) =>
        task.status === 'failed' ? undefined : Promise.reject(error),
      );
  const checked = sdk.specTypeSchemas.CallToolResult['~standard'].validate(result);
  return { ...task, inputRequests, result: checked.issues ? undefined : checked.value };
}

export function updateTask(
  link: Link,
  taskId: string,
  responses: InputResponses,
  options: RequestOptions,
): Promise<void> {
  return link.tasks.update(taskId, responses, options);
}

export async function cancelTask(
  link: Link,
  taskId: string,
  options: RequestOptions,
): Promise<void> {
  await link.client.request({ method: 'tasks/cancel', params: { taskId } }, ANY_RESULT, options);
}

function readTask(task: unknown): TaskState {
  if (!isRecord(task) || typeof task.taskId !== 'string' || typeof task.status !== 'string')
    throw new Error('The server gave a malformed task.');
  const pollMs = task.pollIntervalMs ?? task.pollInterval;
  const message = (isRecord(task.error) && task.error.message) || task.statusMessage;
  return {
    taskId: task.taskId,
    status: task.status,
    pollMs: typeof pollMs === 'number' ? pollMs : undefined,
    message: typeof message === 'string' ? message : undefined,
  };
}
