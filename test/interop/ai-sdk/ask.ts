import type { Model, ModelRequest } from 'decotool';

/** One request, with no agent. */
export function ask(model: Model, request: Partial<ModelRequest> = {}) {
  return model.respond({
    instructions: undefined,
    messages: [{ role: 'user', content: 'Hi.' }],
    tools: [],
    signal: new AbortController().signal,
    onText: () => {},
    ...request,
  });
}
