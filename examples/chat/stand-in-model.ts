import type { Model } from 'decotool';

/** Not a model: a fixed rule that looks up or returns the order in the message, so that no key is needed. */
export const standInModel: Model = {
  async respond({ messages }) {
    const last = messages.findLast(({ role }) => role !== 'note')!;
    if (last.role === 'tool')
      return { text: `[scripted] ${last.name} ${last.success ? 'worked' : 'failed'}.` };
    const order_id = /ORD-\d+/.exec(last.content)?.[0];
    if (!order_id) return { text: '[scripted] Try "Show ORD-12345" or "Return ORD-12345".' };
    const [name, args] = /return/i.test(last.content)
      ? ['return_order', { order_id, reason: 'Asked for in the chat' }]
      : ['get_order_details', { order_id }];
    return { text: '', toolCalls: [{ id: 'call_1', name, arguments: JSON.stringify(args) }] };
  },
};
