import { checkPeers } from '../../core/optional-peer.js';
import { ToolMessage } from '@langchain/core/messages';
import { DynamicStructuredTool, type ToolRunnableConfig } from '@langchain/core/tools';
import { jobFailure } from '../../core/result.js';
import { checkScope } from '../../core/scope.js';
import { sharingReplies } from '../../core/shared-reply.js';
import type { JsonSchema } from '../../core/types.js';
import type { CallOptions, ToolManager } from '../../index.js';

/**
 * The tools that a scope may use, for `createAgent`, `bindTools` or LangGraph's `ToolNode`. Every
 * call runs through the manager, in that scope. A failure is a `ToolMessage` with status `error`.
 *
 * The manager repairs and validates arguments, and LangChain's own check is skipped. `invoke` with
 * bare arguments returns the content alone. Tools that the manager gains later aren't included.
 */
export function toLangChainTools(
  tools: ToolManager,
  options: Omit<CallOptions, 'signal' | 'askOnly'> = {},
): DynamicStructuredTool[] {
  checkScope(options);
  const scope = sharingReplies(options);
  const listed = tools.listTools({ principal: scope.principal, only: scope.only });
  return listed.map(({ function: { name, description, parameters } }) => {
    const schema: JsonSchema = structuredClone(parameters);
    const func = async (input: unknown, _run: unknown, config?: ToolRunnableConfig) => {
      const id = config?.toolCall?.id;
      const call = { id, name, arguments: input };
      const results = await tools.callTools([call], { ...scope, signal: config?.signal });
      const { content, success } = results[0]!;
      // As for any LangChain tool, bare arguments get bare content.
      if (!id) return content;
      const status = success ? 'success' : 'error';
      const artifact = jobFailure(results[0]!);
      return new ToolMessage({
        tool_call_id: id,
        name,
        content,
        status,
        ...(artifact && { artifact }),
      });
    };
    return withoutValidation(new DynamicStructuredTool({ name, description, schema, func }));
  });
}

/**
 * LangChain checks arguments against the `schema` that it shows the model, and would refuse what
 * the manager can repair. So a call runs on a view of the tool whose schema takes anything.
 */
function withoutValidation(tool: DynamicStructuredTool): DynamicStructuredTool {
  const view: DynamicStructuredTool = Object.create(tool, { schema: { value: {} } });
  tool.call = tool.call.bind(view);
  return tool;
}

checkPeers('decotool/langchain');
