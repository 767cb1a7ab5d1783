import type { Model } from 'decotool';

/** Not a model: a fixed rule that refunds the order in the message, so that no key is needed. */
export const standInModel: Model = {
  async respond({ messages }) {
    const last = messages.findLast(({ role }) => role !== 'note')!;
    if (last.role === 'tool') return { text: `[scripted] ${last.content}` };
    const order = /ORD-\d+/.exec(last.content)?.[0];
    if (!order) return { text: '[scripted] Name an order, such as ORD-1.' };
    const call = { id: 'call_1', name: 'refund', arguments: JSON.stringify({ order }) };
    return { text: '', toolCalls: [call] };
  },
};
