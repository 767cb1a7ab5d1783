import { Agent, ToolManager, defineTool, type AgentEvent, type ModelRequest } from 'decotool';
import { OpenAIModel, type OpenAIModelOptions } from 'decotool/openai';
import { chatReply, json, messageItem, responseOf, serve, type Reply } from './loopback.js';

/** An agent on a loopback server, with tools that record how they were called. */
export async function connect(
  replies: Reply[],
  options: Partial<OpenAIModelOptions> = {},
  names = ['get_time', 'get_date'],
) {
  const server = await serve(...replies);
  const ran: [string, unknown][] = [];
  const tools = await ToolManager.create({
    tools: names.map((name) =>
      defineTool({
        name,
        description: `The ${name} tool.`,
        parameters: { type: 'object' },
        run: (args) => `result ${ran.push([name, args])}`,
      }),
    ),
  });
  const model = new OpenAIModel({
    model: 'test-model',
    baseURL: server.baseURL,
    apiKey: 'test',
    ...options,
  });
  return { ...server, ran, tools, agent: new Agent({ tools, model, instructions: 'Be brief.' }) };
}

/** One run of such an agent. */
export async function converse(...args: Parameters<typeof connect>) {
  const parts = await connect(...args);
  const events: AgentEvent[] = [];
  const run = await parts.agent.run('Go', { onEvent: (event) => events.push(event) });
  const texts = events.flatMap((event) => (event.type === 'text' ? [event.text] : []));
  return { ...parts, run, events, texts, sent: parts.requests.at(-1)!.body };
}

/** One request, with no agent. */
export function ask(model: OpenAIModel, request: Partial<ModelRequest> = {}) {
  return model.respond({
    instructions: undefined,
    messages: [{ role: 'user', content: 'Go' }],
    tools: [],
    signal: new AbortController().signal,
    onText: () => {},
    ...request,
  });
}

/** The body that a request is sent as. */
export async function sentFor(
  request: Partial<ModelRequest>,
  options: Partial<OpenAIModelOptions> = {},
) {
  const reply =
    options.api === 'responses' ? json(responseOf([messageItem('Hi')])) : chatReply('Hi');
  const { baseURL, requests } = await serve(reply);
  await ask(new OpenAIModel({ model: 'm', baseURL, apiKey: 'test', ...options }), request);
  return requests[0]!.body;
}
