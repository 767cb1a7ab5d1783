import { MemoryStore, ToolError, type Store } from 'decotool';
import { managerOf, tool } from '../manager/kit.js';

export const SCOPE = { session: 's', principal: { id: 'ann' } };
export const ORDER = { cart: 'A' };

/** An order holds stock, charges and books a courier. `effects` is kept outside the store. */
export async function shop({
  order = {},
  charge = {},
  refund = {},
  store = new MemoryStore() as Store,
  manager = {},
} = {}) {
  const effects: string[] = [];
  const keys: string[] = [];
  const courier = { book: (): unknown => (effects.push('book'), 'Booked.') };
  const place = async (args: any, { step, call }: any) => {
    await step('hold', () => (effects.push('hold'), new Date(0)), {
      effect: 'idempotent',
      undo: (held: Date) => effects.push(`release ${held.getTime()}`),
    });
    await call('charge', 'charge', args, { undo: () => call('refund', 'refund', args) });
    return step('book', () => courier.book());
  };
  const once = ({ cart }: any) => cart;
  const tools = await managerOf(
    [
      tool('place', place, { durable: true, ...order }),
      tool(
        'charge',
        (_, context) => (keys.push(context.idempotencyKey), effects.push('charge'), 'Paid.'),
        { once, ...charge },
      ),
      tool('refund', () => (effects.push('refund'), 'Refunded.'), { once, ...refund }),
    ],
    { store, ...manager },
  );
  const approve = async () =>
    tools.decide((await tools.pendingApprovals())[0]!.id, { approve: true });
  return {
    tools,
    effects,
    keys,
    courier,
    approve,
    store,
    once,
    place: (scope: object = SCOPE) => tools.call('place', ORDER, scope),
  };
}

export function noCourier(): never {
  throw new ToolError('NO_COURIER', 'No courier is free.');
}

export const jobIdOf = (result: any): string => result.error.jobId;
