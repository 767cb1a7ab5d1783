import { generateText, stepCountIs, tool, type LanguageModel } from 'ai';
import { handlers, type Runner, type Workload } from '../workloads.js';
import { schemas } from './zod-schemas.js';

const CALLS = 50;

/** A model that answers at once. Unlike the SDK's mock, it keeps no record of its requests. */
export function instantModel(
  reply: (options: { prompt: unknown[]; tools?: unknown[] }) => { type: string }[],
): LanguageModel {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const doGenerate = async (options: { prompt: unknown[] }): Promise<object> => {
    const content = reply(options);
    const unified = content[0]?.type === 'tool-call' ? 'tool-calls' : 'stop';
    return { content, finishReason: { unified, raw: unified }, usage, warnings: [] };
  };
  return {
    specificationVersion: 'v4',
    provider: 'bench',
    modelId: 'instant',
    supportedUrls: {},
    doGenerate,
  } as never;
}

export function sdkTools(name: Workload['tool']): Parameters<typeof generateText>[0]['tools'] {
  return {
    [name]: tool({
      description: name,
      inputSchema: schemas[name]!,
      execute: (args) => handlers[name](args as never),
    }),
  };
}

export default function aiSdk({ tool: name, text }: Workload): Runner {
  const calls = Array.from({ length: CALLS }, (_, index) => ({
    type: 'tool-call',
    toolCallId: `call_${index}`,
    toolName: name,
    input: text,
  }));
  const options = {
    model: instantModel(() => calls),
    tools: sdkTools(name),
    prompt: 'Go.',
    stopWhen: stepCountIs(1),
  };
  return {
    calls: CALLS,
    async run() {
      const { response } = await generateText(options);
      const parts = response.messages.at(-1)!.content as { output: object }[];
      return parts.map(({ output }) => JSON.stringify(output))[0];
    },
  };
}
