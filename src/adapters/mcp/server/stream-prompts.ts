// On revision 2025-11-25, a question goes out on its call's stream, and the reply comes in a request of
// its own, perhaps to another replica. So the prompt's id names the question, and the call watches the store.
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { JSONRPCMessage, Server, ServerContext } from '@modelcontextprotocol/server';
import { messageOf } from '../../../core/errors.js';
import { warn } from '../../../core/warn.js';
import type { Question, ToolManager } from '../../../index.js';
import { formFor } from './forms.js';
import { readReply } from './prompts.js';
import type { CallerScope } from './tool-server.js';

const PROMPT_ID = /^question:([\w-]+):([\w-]+):/;
const FIRST_LOOK_MS = 50;
const LONGEST_LOOK_MS = 1000;
/** As long as the SDK waits for a prompt on stdio. */
const PATIENCE_MS = 600_000;

export class StreamPrompts {
  constructor(
    private readonly tools: ToolManager,
    private readonly only: readonly string[] | undefined,
  ) {}

  /** Resolves when each question is closed or dismissed, or nobody is left to wait for. */
  async ask(
    questions: readonly Question[],
    scope: CallerScope,
    server: Server,
    { mcpReq }: ServerContext,
  ): Promise<void> {
    const { jobId } = questions[0]!;
    /** The misses that each awaited question had when it was last shown. */
    const shown = new Map<string, number | undefined>(questions.map(({ id }) => [id, undefined]));
    const deadline = performance.now() + PATIENCE_MS;
    for (
      let ms = FIRST_LOOK_MS;
      performance.now() < deadline;
      ms = Math.min(ms * 2, LONGEST_LOOK_MS)
    ) {
      const job = await this.tools.relayJob(jobId, { ...scope, only: this.only });
      for (const [id, misses] of shown) {
        const question = job?.questions.find((one) => one.id === id);
        if (question && question.misses === misses) continue;
        if (!question || (misses !== undefined && !question.refusal)) {
          shown.delete(id);
          continue;
        }
        shown.set(id, question.misses);
        await server.transport?.send(
          {
            jsonrpc: '2.0',
            id: `question:${jobId}:${id}:${randomUUID()}`,
            method: 'elicitation/create',
            params: formFor(question)!,
          },
          { relatedRequestId: mcpReq.id },
        );
      }
      if (shown.size === 0) return;
      await delay(ms, undefined, { signal: mcpReq.signal });
    }
  }

  /** Takes a message if it is the reply to any replica's prompt. */
  hear(message: JSONRPCMessage, scope: CallerScope): void {
    const [, jobId, id] = ('method' in message ? null : PROMPT_ID.exec(String(message.id))) ?? [];
    if (!jobId || !id) return;
    const replies = { [id]: readReply('result' in message && message.result) };
    this.tools
      .relayJob(jobId, { ...scope, only: this.only, replies })
      .catch((error: unknown) => warn(`MCP: an answer couldn't be stored: ${messageOf(error)}`));
  }
}
