import { jsonSchema, type ModelMessage, type Tool } from 'ai';
import type { ToolFailure } from '../../../core/result.js';
import { checkScope } from '../../../core/scope.js';
import { sharingReplies } from '../../../core/shared-reply.js';
import type { JsonSchema } from '../../../core/types.js';
import type { CallOptions, ToolManager } from '../../../index.js';
import { ApprovalFlow } from './approval-flow.js';

/** The options of `toAiSdkTools`. */
export interface AiSdkToolsOptions extends Omit<CallOptions, 'signal' | 'askOnly'> {
  /**
   * Lets the user decide approvals, through the SDK's own approval requests. Give it the `messages`
   * that the SDK gets, which hold the answers. Leave it out where someone else must approve.
   *
   * - The SDK's request has no room for a preview. To show one, read `tools.pendingApprovals(scope)`.
   * - The SDK tells a tool nothing of a denial, so the denials in `messages` are stored from here.
   * - To learn whether a call needs approval, it is first made with `askOnly: true`, which never runs
   *   the tool. Middleware sees that extra call, which returns `CANCELLED` where the tool would have run.
   * - If middleware changes a call's session or principal, the user's answer is never accepted.
   *   Decide such calls with `tools.decide`.
   */
  askUser?: { messages: readonly ModelMessage[] } | undefined;
}

/** The SDK marks a call as failed only if it throws, and shows the model the error as a string. */
class FailedCall extends Error {
  override readonly name = 'FailedCall';

  constructor(content: string, cause: ToolFailure) {
    super(content, { cause });
  }

  override toString(): string {
    return this.message;
  }
}

/**
 * The tools that a scope may use, for the `tools` option of `generateText`, `streamText` or an
 * agent. Every call runs through the manager, in that scope. Tools that the manager gets later
 * aren't included.
 *
 * - The manager repairs and validates arguments, but the SDK itself refuses text that isn't JSON, and
 *   an unknown tool's name.
 * - The SDK's `toolCallId` becomes `context.callId`. Its `abortSignal` cancels the calls under way,
 *   and undoes a running job.
 * - The SDK starts each call by itself, so `limits.concurrency` and `limits.callsPerBatch` don't apply.
 * - A call that `tools.decide` approves gets the `locals` that are passed to `decide`.
 */
export function toAiSdkTools(
  tools: ToolManager,
  options: AiSdkToolsOptions = {},
): Record<string, Tool<unknown, string>> {
  checkScope(options);
  const { askUser, ...scope } = sharingReplies(options);
  const listed = tools.listTools({ principal: scope.principal, only: scope.only });
  const flow = askUser ? new ApprovalFlow(tools, scope, askUser.messages) : undefined;
  return Object.fromEntries(
    listed.map(({ function: { name, description, parameters } }) => {
      const schema: JsonSchema = structuredClone(parameters);
      const tool: Tool<unknown, string> = {
        description,
        // With no `validate`, the SDK leaves the arguments for the manager to repair and check.
        inputSchema: jsonSchema(schema),
        // OpenAI's Responses API tries strict mode unless it is told not to.
        strict: false,
        async execute(input, { toolCallId, messages, abortSignal: signal }) {
          const call = { id: toolCallId, name, arguments: input };
          const result = flow?.isApproved(toolCallId, messages)
            ? await flow.runApproved(call, signal)
            : (await tools.callTools([call], { ...scope, signal }))[0]!;
          if (!result.success) throw new FailedCall(result.content, result.error);
          return result.content;
        },
      };
      if (flow?.mayAsk(name)) {
        tool.needsApproval = (input, { toolCallId, messages }) =>
          flow.isApproved(toolCallId, messages) ||
          flow.ask({ id: toolCallId, name, arguments: input });
      }
      return [name, tool];
    }),
  );
}
