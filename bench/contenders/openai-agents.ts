import { RunContext, setTracingDisabled, tool } from '@openai/agents';
import { handlers, type Runner, type Workload } from '../workloads.js';
import { schemas } from './zod-schemas.js';

setTracingDisabled(true);

/** Invokes the tool directly, which is faster than going through a run. */
export default function openaiAgents({ tool: name, text }: Workload): Runner {
  const declared = tool({
    name,
    description: name,
    parameters: schemas[name]!,
    execute: (args) => handlers[name](args as never),
  });
  const context = new RunContext();
  return {
    async run() {
      const output: unknown = await declared.invoke(context, text);
      return typeof output === 'string' ? output : JSON.stringify(output);
    },
  };
}
