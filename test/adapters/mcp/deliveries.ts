// Tools that ask and sleep, behind replicas that share nothing but a store.
import type { CallToolResult } from '@modelcontextprotocol/client';
import {
  defineTool,
  MemoryStore,
  ToolError,
  type Principal,
  type ToolManagerOptions,
} from 'decotool';
import { createMcpHandler, type McpHandlerOptions } from 'decotool/mcp';
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import { listen, manage } from './official-client.js';

export const ANN: Principal = { id: 'ann' };
export const FRIDAY = { action: 'accept', content: { day: 'Friday' } } as const;
export const as = (user: Principal) => ({ 'x-user': JSON.stringify(user) });
const authenticate = ({ headers }: Request): Principal => JSON.parse(headers.get('x-user')!);

export function deliveries() {
  const effects: string[] = [];
  const note = (effect: string) => () => void effects.push(effect);
  const schema = z.object({
    day: z.string().refine((day) => day !== 'Sunday', 'That day is full'),
  });
  const deliver = (name: string, background: boolean) =>
    defineTool({
      name,
      description: 'Arrange a delivery.',
      durable: true,
      background,
      async run(_, { step, ask }) {
        await step('hold', note('hold'), { undo: note('release') });
        const { day } = await ask('slot', { question: 'When?', schema });
        await step('book', note(`book ${day}`));
        return `It comes on ${day}.`;
      },
    });
  const tools = [
    deliver('deliver', false),
    deliver('deliver_again', false),
    deliver('deliver_later', true),
    defineTool({
      name: 'pack',
      description: 'Pack a parcel.',
      durable: true,
      parameters: z.object({ ms: z.number(), isInsured: z.boolean().optional() }),
      async run({ ms, isInsured }, { step, sleep, call }) {
        await step('box', note('box'), { undo: note('unbox') });
        await sleep('dry', ms);
        if (isInsured) await call('insure', 'insure');
        await step('seal', note('seal'));
        return 'Packed.';
      },
    }),
    defineTool({
      name: 'ship',
      description: 'Insure a parcel, and ask for its day and its floor.',
      durable: true,
      background: true,
      async run(_, { ask, call }) {
        const [{ day }] = await Promise.all([
          ask('slot', { question: 'When?', schema }),
          ask('floor', { question: 'Which floor?', schema: { type: 'object' } }),
          call('insure', 'insure'),
        ]);
        return `It comes on ${day}.`;
      },
    }),
    defineTool({
      name: 'lend',
      description: 'Lend a crate, and fail. Only a pass can check the answer in its undo.',
      durable: true,
      async run(_, { step, ask, sleep }) {
        const undo = async () =>
          note(`fetch ${(await ask('fetch', { question: 'When?', schema })).day}`)();
        await step('lend', note('lend'), { undo });
        await sleep('wait', 50);
        throw new ToolError('NO_VAN', 'No van came.');
      },
    }),
    defineTool({ name: 'insure', description: 'Insure.', approval: true, run: note('insure') }),
    defineTool({ name: 'hello', description: 'Greet.', run: () => 'Hello.' }),
  ];
  return { tools, effects };
}

/** Three replicas at one address, which take the requests in turn. */
export async function replicas(options: ToolManagerOptions, more: McpHandlerOptions = {}) {
  const store = options.store ?? new MemoryStore();
  const all = await Promise.all(
    [0, 1, 2].map(async () => {
      const manager = await manage({ ...options, store });
      const handler = await createMcpHandler(manager, { authenticate, ...more });
      onTestFinished(() => handler.close());
      return { manager, handler };
    }),
  );
  let turn = 0;
  const { url } = await listen((request, response) =>
    all[turn++ % all.length]!.handler.node(request, response),
  );
  return { url, store, manager: all[0]!.manager };
}

/** A failure's code, or else the first text. */
export function said(result: CallToolResult): string {
  const { error } = (result.structuredContent ?? {}) as { error?: { code: string } };
  return error?.code ?? (result.content[0] as { text: string }).text;
}
