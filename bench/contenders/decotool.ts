import { Args, Tool, ToolManager, Toolset, type ToolResult } from 'decotool';
import { handlers, type Runner, type Workload } from '../workloads.js';
import { CancelOrder, PlaceOrder } from './argument-classes.js';

@Toolset()
export class Orders {
  @Tool('Cancel an order.')
  cancel_order(@Args() args: CancelOrder): Promise<object> {
    return handlers.cancel_order(args);
  }

  @Tool('Place an order.')
  place_order(@Args() args: PlaceOrder): Promise<object> {
    return handlers.place_order(args);
  }
}

/** Calls with the default policy, so the timeout is on. */
export function calling(tools: ToolManager, { tool, text }: Workload, calls = 1): Runner {
  const call = {
    id: 'call_1',
    type: 'function' as const,
    function: { name: tool, arguments: text },
  };
  const batch = Array.from({ length: calls }, () => call);
  return {
    calls,
    run: () => tools.callTools(batch),
    contentOf: ([result]: ToolResult[]) => result!.content,
  };
}

export default async function decotool(workload: Workload): Promise<Runner> {
  return calling(await ToolManager.create({ toolsets: [Orders] }), workload);
}
