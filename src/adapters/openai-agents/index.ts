import { checkPeers } from '../../core/optional-peer.js';
import { tool, type FunctionTool } from '@openai/agents';
import { jobFailure } from '../../core/result.js';
import { checkScope } from '../../core/scope.js';
import { sharingReplies } from '../../core/shared-reply.js';
import type { CallOptions, ToolManager } from '../../index.js';

/**
 * The tools that a scope may use, for the `tools` option of an OpenAI Agents SDK `Agent`. Every
 * call runs through the manager, in that scope.
 *
 * The SDK refuses unknown names and arguments that aren't JSON before the manager can repair them.
 * Tools that the manager gains later aren't included.
 */
export function toOpenAIAgentsTools(
  tools: ToolManager,
  options: Omit<CallOptions, 'signal' | 'askOnly'> = {},
): FunctionTool<unknown, undefined, string>[] {
  checkScope(options);
  const scope = sharingReplies(options);
  const listed = tools.listTools({ principal: scope.principal, only: scope.only });
  // By the run's context and the call's id, from a call's end until the SDK asks for its data.
  const failures = new WeakMap<object, Map<string, ReturnType<typeof jobFailure>>>();
  return listed.map(({ function: { name, description, parameters } }) => ({
    ...tool({
      name,
      description,
      // The SDK's type wants every schema that isn't strict to be open. It sends any as it is.
      parameters: structuredClone(parameters) as never,
      strict: false,
      async execute(input: unknown, context, details) {
        // The text, where there is one: parsing has already rounded any integer that is too large.
        const { callId: id, arguments: sent = input } = details?.toolCall ?? {};
        const call = { id, name, arguments: sent };
        const results = await tools.callTools([call], { ...scope, signal: details?.signal });
        const failure = jobFailure(results[0]!);
        if (failure && context && id)
          failures.set(context, (failures.get(context) ?? new Map()).set(id, failure));
        return results[0]!.content;
      },
      customDataExtractor({ runContext, toolCall: { callId } }) {
        const failure = failures.get(runContext)?.get(callId);
        failures.get(runContext)?.delete(callId);
        return failure;
      },
    }),
    // `tool` turns hyphens into underscores, which could give two tools one name.
    name,
  }));
}

checkPeers('decotool/openai-agents');
