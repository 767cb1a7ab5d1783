import type { Tool } from 'ai';
import { importPeer } from '../../core/optional-peer.js';
import type { ToolFailure } from '../../core/result.js';
import { checkScope } from '../../core/scope.js';
import type { JsonSchema } from '../../core/types.js';
import type { CallOptions, ToolManager } from '../../index.js';

const { jsonSchema } = await importPeer('decotool/ai-sdk', 'ai', () => import('ai'));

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
  options: Omit<CallOptions, 'signal'> = {},
): Record<string, Tool<unknown, string>> {
  checkScope(options);
  const scope = { ...options };
  const listed = tools.listTools({ principal: scope.principal, only: scope.only });
  return Object.fromEntries(
    listed.map(({ function: { name, description, parameters } }) => {
      const schema: JsonSchema = structuredClone(parameters);
      const tool: Tool<unknown, string> = {
        description,
        // With no `validate`, the SDK leaves the arguments for the manager to repair and check.
        inputSchema: jsonSchema(schema),
        // OpenAI's Responses API tries strict mode unless it is told not to.
        strict: false,
        async execute(input, { toolCallId, abortSignal }) {
          const call = { id: toolCallId, name, arguments: input };
          const result = (await tools.callTools([call], { ...scope, signal: abortSignal }))[0]!;
          if (!result.success) throw new FailedCall(result.content, result.error);
          return result.content;
        },
      };
      return [name, tool];
    }),
  );
}
