// One payment, asked for by an agent. The ledger is kept outside the store, as a bank's would be.
import {
  Agent,
  MemoryStore,
  ToolError,
  type Middleware,
  type Model,
  type Store,
  type ToolResult,
} from 'decotool';
import { managerOf, never, tool } from '../manager/kit.js';

export interface Features {
  effect: 'read' | 'idempotent' | 'write';
  state: boolean;
  once: boolean;
  approval: boolean;
  middleware: boolean;
  audit?: boolean;
  /** With a check, a lock, a budget and reconciling, and what happens while the approval waits. */
  guarded?: 'as asked' | 'edited' | 'price changes' | 'over budget';
}

/** How the process that takes over differs from the one that died. */
export const REPLICAS = [
  'same',
  'no tool',
  'role lost',
  'stricter rule',
  'stricter validator',
  'middleware refuses',
  'no key',
  'denies',
] as const;
export type Replica = (typeof REPLICAS)[number];

export const SCOPE = { session: 's', principal: { id: 'ann' } };
export const LIMIT = 100;

const model: Model = {
  name: 'scripted',
  respond: async ({ messages }) =>
    messages.at(-1)!.role === 'user'
      ? { text: '', toolCalls: [{ id: 'c', name: 'pay', arguments: '{"cents":60}' }] }
      : { text: 'Done.', toolCalls: [] },
};

export class PaymentWorld {
  readonly ledger: { cents: number; price: number | undefined }[] = [];
  /** Every result that anyone was given, with how many payments there had been by then. */
  readonly reports: { result: ToolResult; paid: number }[] = [];
  readonly approvedPrices: number[] = [];
  /** The ids of the entries that `onEntry` got in a living process. */
  readonly heard = new Set<string>();
  price = 1;

  constructor(
    readonly features: Features,
    readonly store: Store = new MemoryStore(),
  ) {}

  async start(store: Store, replica: Replica = 'same', isDead = () => false) {
    const { effect, state, once, approval, middleware, guarded } = this.features;
    const budget = {
      name: 'payments',
      limit: LIMIT,
      windowMs: 60_000,
      amount: ({ cents }: any) => cents,
      over: 'approval',
    };
    const keyed = once && replica !== 'no key';
    const pay = tool(
      'pay',
      ({ cents }, context) => {
        if (isDead()) return never();
        this.ledger.push({ cents, price: context.preview?.price });
        if (state) context.state.count++;
        return 'Paid with card 4111.';
      },
      {
        effect,
        ...(state && { state: { count: 0 } }),
        ...(keyed && { once: () => 'order-1' }),
        approval: approval || replica === 'stricter rule',
        ...(replica === 'role lost' && { roles: ['admin'] }),
        ...(replica === 'stricter validator' && {
          parameters: { type: 'object', required: ['note'] },
        }),
        ...(guarded && { check: () => ({ price: this.price }), lock: () => 'order-1', budget }),
        ...(guarded &&
          keyed && {
            reconcile: () =>
              this.ledger.length > 0
                ? { happened: true, result: 'Paid with card 4111.' }
                : { happened: false },
          }),
      },
    );
    const redact: Middleware = async (_call, next) => {
      const result = await next();
      return { ...result, content: result.content.replace('4111', '****') };
    };
    const refuse: Middleware = () => Promise.reject(new ToolError('FORBIDDEN', "It didn't run."));
    const spend = tool('spend', () => 'Spent.', { budget });
    const tools = await managerOf(replica === 'no tool' ? [spend] : [pay, spend], {
      store,
      audit: this.features.audit && { onEntry: ({ id }) => isDead() || this.heard.add(id) },
      middleware: [
        ...(replica === 'middleware refuses' ? [refuse] : []),
        ...(middleware ? [redact] : []),
      ],
    });
    return { tools, agent: new Agent({ tools, model }) };
  }

  /** Runs the conversation to its end, as an app would that tries again after each error. */
  async converse(
    { tools, agent }: Awaited<ReturnType<PaymentWorld['start']>>,
    replica: Replica = 'same',
  ) {
    const { guarded } = this.features;
    const errors: unknown[] = [];
    for (let round = 0; round < 8; round++) {
      try {
        const hasBegun = (await this.store.list({ kind: 'conversation' })).length > 0;
        const run = await (hasBegun ? agent.resume(SCOPE) : agent.run('Pay', SCOPE));
        for (const result of run.results) this.reports.push({ result, paid: this.ledger.length });
        if (run.approvals.length === 0) return run;
        if (guarded === 'price changes') this.price = 2;
        for (const { id, preview } of run.approvals) {
          // A replica that can't run the call has nothing to do but deny it.
          const approve =
            !['denies', 'no tool', 'middleware refuses'].includes(replica) && round < 6;
          if (approve) this.approvedPrices.push(preview?.price);
          const result = await tools.decide(id, {
            approve,
            ...(approve && guarded === 'edited' && { args: { cents: 40 } }),
          });
          this.reports.push({ result, paid: this.ledger.length });
        }
      } catch (error) {
        errors.push(error);
      }
    }
    throw new AggregateError(errors, `The run never ended: ${errors.join('; ')}`);
  }
}
