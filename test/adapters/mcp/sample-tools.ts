import { defineTool } from 'decotool';

export const count = defineTool({
  name: 'count',
  description: 'Add to the counter.',
  parameters: {
    type: 'object',
    properties: { by: { type: 'integer', minimum: 1 } },
    required: ['by'],
    additionalProperties: false,
  },
  state: { total: 0 },
  run: ({ by }, { state }) => ({ total: (state.total += Number(by)) }),
});

/** A tool that runs until it is cancelled, and the signals of its calls. */
export function waiting() {
  const signals: AbortSignal[] = [];
  const tool = defineTool({
    name: 'wait',
    description: 'Wait.',
    effect: 'read',
    run: (_, { signal }) => {
      signals.push(signal);
      return new Promise(() => {});
    },
  });
  return { tool, signals };
}
