import { AIMessage, type ToolMessage } from '@langchain/core/messages';
import { tool } from '@langchain/core/tools';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { handlers, type Runner, type Workload } from '../workloads.js';
import { schemas } from './zod-schemas.js';

const CALLS = 50;

export default function langGraph({ tool: name, text }: Workload): Runner {
  const node = new ToolNode([
    tool((args) => handlers[name](args as never), {
      name,
      description: name,
      schema: schemas[name]!,
    }),
  ]);
  return {
    calls: CALLS,
    run() {
      const calls = Array.from({ length: CALLS }, (_, index) => ({
        id: `call_${index}`,
        name,
        args: JSON.parse(text) as object,
      }));
      return node.invoke({ messages: [new AIMessage({ content: '', tool_calls: calls })] });
    },
    contentOf: ({ messages }: { messages: ToolMessage[] }) => messages[0]!.text,
  };
}
