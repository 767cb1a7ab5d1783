import type { Model } from 'decotool';

const HELP = 'Try "Show ORD-12345", "Return ORD-12345" or "Buy a Desk lamp".';

/** Not a model: a fixed rule that buys, looks up or returns what the message names, so that no key is needed. */
export const standInModel: Model = {
  async respond({ messages }) {
    const last = messages.findLast(({ role }) => role !== 'note')!;
    if (last.role === 'tool') {
      return { text: `[scripted] ${last.name} ${last.success ? 'worked' : whyNot(last.content)}.` };
    }
    const [name, args] = callFor(last.content) ?? [];
    if (!name) return { text: `[scripted] ${HELP}` };
    return { text: '', toolCalls: [{ id: 'call_1', name, arguments: JSON.stringify(args) }] };
  },
};

function whyNot(result: string): string {
  if (result.includes('APPROVAL_REQUIRED')) return 'is with our staff';
  return result.includes('IN_PROGRESS') ? 'is under way' : 'failed';
}

function callFor(message: string): [name: string, args: object] | undefined {
  const product = /^buy (?:an? )?(.+)/i.exec(message)?.[1];
  if (product) return ['place_order', { product, shipping_address: 'Kyoto' }];
  const order_id = /ORD-\d+/.exec(message)?.[0];
  if (!order_id) return undefined;
  const reason = 'Asked for in the chat';
  if (/refund/i.test(message)) return ['refund_large_order', { order_id, reason }];
  if (/return/i.test(message)) return ['return_order', { order_id, reason }];
  return ['get_order_details', { order_id }];
}
