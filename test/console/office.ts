// A company with two tenants, its tools and its staff, and a console that a cookie signs in to.
import {
  defineTool,
  MemoryStore,
  ToolError,
  ToolManager,
  type Principal,
  type Store,
} from 'decotool';
import { createConsole, type ConsoleOptions } from 'decotool/console';
import { onTestFinished } from 'vitest';
import type { DecisionView, InboxView, OutcomesView } from '../../src/console/page/protocol.js';

export const SECRET = 'postgres://shop:hunter2@db';
export const PEOPLE = {
  customer: { id: 'customer', tenant: 'acme' },
  aiko: { id: 'aiko', tenant: 'acme', roles: ['finance'] },
  ben: { id: 'ben', tenant: 'acme', roles: ['finance'] },
  cleo: { id: 'cleo', tenant: 'acme', roles: ['finance'] },
  support: { id: 'support', tenant: 'acme', roles: ['support'] },
  ops: { id: 'ops', tenant: 'acme', roles: ['operator'] },
  outsider: { id: 'outsider', tenant: 'globex', roles: ['finance', 'operator'] },
  root: { id: 'root', roles: ['finance', 'operator'] },
} satisfies Record<string, Principal>;
export type Name = keyof typeof PEOPLE;

interface Order {
  order: string;
  amount: number;
  note?: string;
}

const parameters = {
  type: 'object',
  properties: {
    order: { type: 'string' },
    amount: { type: 'integer', minimum: 1, maximum: 1_000_000 },
    note: { type: 'string' },
  },
  required: ['order', 'amount'],
} as const;

function toolsOf(effects: string[]) {
  const dropLine = (): never => {
    throw new Error(SECRET);
  };
  const common = {
    parameters,
    once: ({ order }: Order) => order,
    subject: ({ order }: Order) => order,
  };
  return [
    defineTool({
      ...common,
      name: 'issue_refund',
      description: 'Refund an order.',
      approval: true,
      approvers: { roles: ['finance'], count: ({ amount }) => (amount > 50_000 ? 2 : 1) },
      check: ({ amount }) => ({
        amount,
        currency: 'JPY',
        items: [{ name: 'Desk lamp', quantity: 2, unit_price: 5600 }],
      }),
      run({ order, amount, note }, { locals }) {
        if (note === 'closed') throw new ToolError('CARD_CLOSED', 'The card has been closed.');
        if (note === 'crash') dropLine();
        effects.push(`refund ${order} ${amount}${Object.values(locals ?? {}).join()}`);
      },
    }),
    defineTool({
      ...common,
      name: 'send_voucher',
      description: 'Send a voucher, once its user has confirmed it.',
      approval: true,
      run: ({ order }) => void effects.push(`voucher ${order}`),
    }),
    defineTool({
      ...common,
      name: 'charge_card',
      description: 'Charge a card. The line drops.',
      reconcile: ({ note }) => (note === 'on record' ? { happened: true } : undefined),
      run: dropLine,
    }),
    defineTool({
      ...common,
      name: 'place_order',
      description: 'Hold the stock, take the money and book a courier.',
      durable: true,
      async run({ order, note }, { step }) {
        await step('hold stock', () => {}, { undo: () => {} });
        const payment = await step('take payment', () => (note === 'drop' ? dropLine() : 'paid'));
        if (note === 'no courier') throw new ToolError('NO_COURIER', 'No courier goes there.');
        await step(
          'book courier',
          () => void effects.push(`book ${order} ${JSON.stringify(payment)}`),
        );
      },
    }),
  ];
}

export async function openOffice(
  options: Partial<ConsoleOptions> = {},
  store: Store = new MemoryStore(),
) {
  const effects: string[] = [];
  const tools = await ToolManager.create({
    tools: toolsOf(effects),
    store,
    audit: true,
    onError() {},
  });
  onTestFinished(() => tools.close());
  const handler = createConsole(tools, {
    authenticate: ({ headers }) =>
      PEOPLE[/staff=(\w+)/.exec(headers.get('cookie') ?? '')?.[1] as Name],
    operators: ['operator'],
    ...options,
  });

  /** A GET of a route such as `audit&tool=x`, or with a body, a POST. */
  function send(
    name: Name | undefined,
    route: string,
    body?: unknown,
    headers: Record<string, string> = {},
  ) {
    const init = body === undefined ? {} : { method: 'POST', body: JSON.stringify(body) };
    return handler.fetch(
      new Request(`https://admin.example.com/staff?console=${route}`, {
        ...init,
        headers: { cookie: `staff=${name}`, 'content-type': 'application/json', ...headers },
      }),
    );
  }
  async function read<View>(name: Name, route: string, body?: unknown): Promise<View> {
    const response = await send(name, route, body);
    if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
    return (await response.json()) as View;
  }
  /** Makes a call as a user, and returns the id of the approval that it waits for, if any. */
  async function call(
    tool: string,
    args: Partial<Order> = {},
    name: Name = 'customer',
  ): Promise<string> {
    const result = await tools.call(
      tool,
      { order: 'A-1', amount: 100, ...args },
      { principal: PEOPLE[name] },
    );
    return (!result.success && result.error.approvalId) || '';
  }
  return {
    tools,
    handler,
    effects,
    send,
    read,
    call,
    inbox: async (name: Name) => (await read<InboxView>(name, 'inbox')).requests,
    outcomes: async (name: Name) => (await read<OutcomesView>(name, 'outcomes')).outcomes,
    decide: (name: Name, id: string, answer: object = {}) =>
      read<DecisionView>(name, 'decide', { id, approve: true, ...answer }),
  };
}
