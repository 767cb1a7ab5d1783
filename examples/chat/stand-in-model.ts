import type { Model } from 'decotool';

const HELP = 'Try "Show ORD-12345", "Return ORD-12345" or "Buy a Desk lamp".';

/** Not a model: a fixed rule that buys, looks up or returns what the message names, so that no key is needed. */
export const standInModel: Model = {
  async respond({ messages }) {
    const last = messages.findLast(({ role }) => role !== 'note')!;
    if (last.role === 'tool') {
      const failure = last.content.includes('IN_PROGRESS') ? 'is under way' : 'failed';
      return { text: `[scripted] ${last.name} ${last.success ? 'worked' : failure}.` };
    }
    const [name, args] = callFor(last.content) ?? [];
    if (!name) return { text: `[scripted] ${HELP}` };
    return { text: '', toolCalls: [{ id: 'call_1', name, arguments: JSON.stringify(args) }] };
  },
};

function callFor(message: string): [name: string, args: object] | undefined {
  const product = /^buy (?:an? )?(.+)/i.exec(message)?.[1];
  if (product) return ['place_order', { product, shipping_address: 'Kyoto' }];
  const order_id = /ORD-\d+/.exec(message)?.[0];
  if (!order_id) return undefined;
  return /return/i.test(message)
    ? ['return_order', { order_id, reason: 'Asked for in the chat' }]
    : ['get_order_details', { order_id }];
}
