// The work that every contender does: JSON text in, parse, validate, an async handler, JSON text out.

export const REASONS = ['customer_request', 'out_of_stock', 'payment_failed', 'other'] as const;
export const ORDER_ID = /^ORD-\d+$/;
export const SKU = /^SKU-\d+$/;

export const handlers = {
  cancel_order: async (args: { order_id: string }): Promise<object> => ({
    order_id: args.order_id,
    status: 'cancelled',
  }),
  place_order: async (args: { items: unknown[] }): Promise<object> => ({
    order_id: 'ORD-1',
    items: args.items.length,
  }),
};

export interface Workload {
  tool: keyof typeof handlers;
  text: string;
  /** What a right answer's content holds. Each contender is checked against it before it is timed. */
  answer: RegExp;
}

export const workloads = {
  flat: {
    tool: 'cancel_order',
    text: JSON.stringify({
      order_id: 'ORD-12345',
      reason: 'other',
      reason_detail: 'Ordered the wrong size',
    }),
    answer: /"status":"cancelled"/,
  },
  nested: {
    tool: 'place_order',
    text: JSON.stringify({
      address: { street: '1-2-3 Sannomiya', city: 'Kobe', postal_code: '650-0021' },
      items: Array.from({ length: 20 }, (_, index) => ({
        sku: `SKU-${1000 + index}`,
        quantity: (index % 5) + 1,
      })),
    }),
    answer: /"items":20/,
  },
  invalid: {
    tool: 'cancel_order',
    text: JSON.stringify({ order_id: '12345', reason: 'changed_mind' }),
    answer: /error|invalid/i,
  },
} satisfies Record<string, Workload>;

/** One way to do a workload. `run` makes `calls` calls, and `contentOf` reads one answer from its outcome. */
export interface Runner {
  calls?: number;
  run(): Promise<unknown>;
  contentOf?(outcome: never): string;
}
