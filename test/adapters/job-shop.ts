// The jobs that every adapter is tried with.
import * as checkout from 'decotool';

export const ORDER = { cart: 'A' };
export const TASK = { task: 'Charge cart A.' };
export const PLACED = ['hold', 'charge', 'book'];

export interface JobShopOptions extends checkout.ToolManagerOptions {
  /** The tools that need approval. */
  asks?: string[];
  /** What the courier does before it books. */
  courier?: () => unknown;
  /** Where replicas note their effects. */
  effects?: string[];
}

export function noCourier(): never {
  throw new checkout.ToolError('NO_COURIER', 'No courier is free.');
}

/** `place` holds stock, charges and books a courier. `clerk` is a sub-agent that charges. No tool has `once`. */
export async function jobShop(
  { asks = [], courier, effects = [], ...options }: JobShopOptions = {},
  { Agent, defineTool, ToolManager } = checkout,
) {
  const about = (name: string) => ({
    name,
    description: `The ${name} tool.`,
    approval: asks.includes(name),
  });
  const parameters = { type: 'object', properties: { cart: { type: 'string' } } };
  const noting = (name: string, text: string) => () => (effects.push(name), text);
  const tools = await ToolManager.create({
    onError: () => {},
    ...options,
    tools: [
      defineTool({ ...about('charge'), parameters, run: noting('charge', 'Paid.') }),
      defineTool({ ...about('refund'), parameters, run: noting('refund', 'Refunded.') }),
      defineTool({
        ...about('place'),
        parameters,
        durable: true,
        async run(args, { step, call }) {
          await step('hold', noting('hold', 'Held.'), { undo: noting('release', 'Released.') });
          await call('charge', 'charge', args, { undo: () => call('refund', 'refund', args) });
          return step('book', async () => (await courier?.(), noting('book', 'Booked.')()));
        },
      }),
    ],
  });
  const model = {
    respond: async ({ messages }: { messages: readonly { role: string }[] }) =>
      messages.some(({ role }) => role === 'tool')
        ? { text: 'The clerk is done.', toolCalls: [] }
        : { text: '', toolCalls: [{ id: 'c0', name: 'charge', arguments: JSON.stringify(ORDER) }] },
  };
  tools.addTools([new Agent({ tools, model }).asTool(about('clerk'))]);

  /** Decides the one pending approval, which must be this tool's. */
  const decide = async (tool: string, approve = true) => {
    const pending = await tools.pendingApprovals();
    const names = pending.map((approval) => approval.tool).join();
    if (names !== tool) throw new Error(`Expected ${tool} to be pending, and found [${names}].`);
    return tools.decide(pending[0]!.id, { approve });
  };
  return { tools, effects, decide };
}
