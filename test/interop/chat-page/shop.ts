// The example's page in front of a small shop, whose calls and scripted replies a test can hold.
import { Agent, defineTool, ToolManager, type ModelRequest, type ToolDefinition } from 'decotool';
import { createChatHandler } from 'decotool/ai-sdk';
import { z } from 'zod';
import { servePage } from '../../../examples/chat/serve-page.js';
import { listen } from '../../adapters/mcp/official-client.js';
import { replying } from '../ai-sdk/chat-client.js';
import { open } from './browse.js';

export function gate() {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  return { release, released };
}

/** A reply that stops after its first words, until it is released. */
export function held(first: string, rest = '') {
  const { release, released } = gate();
  const reply = async ({ onText }: ModelRequest) => {
    onText(first);
    await released;
    onText(rest);
    return { text: first + rest };
  };
  return { reply, release };
}

export async function openShop(replies: Parameters<typeof replying>, more: ToolDefinition[] = []) {
  const shop = { price: 100, paid: [] as string[], paying: Promise.resolve(), isDown: false };
  const refund = defineTool({
    name: 'refund',
    description: 'Refund an order.',
    parameters: z.object({ order: z.string() }),
    approval: true,
    check: () => ({ total: { yen: shop.price }, items: [{ name: 'Lamp', tags: ['red', null] }] }),
    async run({ order }) {
      await shop.paying;
      return shop.paid.push(`${order} ${shop.price}`);
    },
  });
  const tools = await ToolManager.create({ tools: [refund, ...more] });
  const model = replying(...replies);
  const agent = new Agent({ tools, model });
  const chat = createChatHandler(agent, { principal: { id: 'ann' }, askUser: true });
  const { url, server } = await listen((request, response) => {
    if (!request.url!.startsWith('/api/chat')) servePage(request, response);
    else if (shop.isDown) response.writeHead(502).end('<html>Bad gateway</html>');
    else chat.node(request, response);
  });
  const goDown = () => {
    shop.isDown = true;
    server.closeAllConnections();
  };
  const page = await open(new URL('/', url).href);
  return { shop, tools, agent, model, page, goDown };
}
