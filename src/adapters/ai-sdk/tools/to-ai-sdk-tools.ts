import { jsonSchema, type ModelMessage, type Tool } from 'ai';
import type { ToolFailure } from '../../../core/result.js';
import { checkScope } from '../../../core/scope.js';
import type { JsonSchema } from '../../../core/types.js';
import type { CallOptions, ToolManager } from '../../../index.js';
import { ApprovalFlow } from './approval-flow.js';

/** The options of `toAiSdkTools`. */
export interface AiSdkToolsOptions extends Omit<CallOptions, 'signal' | 'askOnly'> {
  /**
   * Lets the user decide approvals, through the SDK's own approval requests. Give it the `messages`
   * that the SDK gets, which hold the answers. Leave it out where someone else must approve.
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
 * agent. Every call runs through the manager, in that scope.
 */
export function toAiSdkTools(
  tools: ToolManager,
  options: AiSdkToolsOptions = {},
): Record<string, Tool<unknown, string>> {
  checkScope(options);
  const { askUser, ...scope } = options;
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
