import { Args, State, Tool, ToolManager, Toolset, type Store } from 'decotool';
import { CancelOrder } from '../contenders/argument-classes.js';
import { handlers } from '../workloads.js';

class History {
  calls = 0;
  orders: { id: string; status: string; cents: number }[] = [];
}

@Toolset({ name: 'history' })
class StatefulOrders {
  @Tool('Cancel an order, and count it.')
  cancel_order(@Args() args: CancelOrder, @State() history: History): Promise<object> {
    history.calls++;
    return handlers.cancel_order(args);
  }
}

export function statefulTools(store?: Store): Promise<ToolManager> {
  return ToolManager.create({ toolsets: [StatefulOrders], store });
}

/** Fills a session with state whose JSON is at least this long: about 20 small records a kilobyte. */
export async function fill(tools: ToolManager, bytes: number, session?: string): Promise<void> {
  const history = new History();
  for (let size = 0; size < bytes; size += JSON.stringify(history.orders.at(-1)).length + 1) {
    history.orders.push({
      id: `ORD-${10_000 + history.orders.length}`,
      status: 'delivered',
      cents: 1999,
    });
  }
  const { calls, orders } = history;
  await tools.importState(
    { format: 'decotool-state', version: 1, states: { history: { calls, orders } } },
    { session },
  );
}
