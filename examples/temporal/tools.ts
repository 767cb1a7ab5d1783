import { appendFile, mkdir } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { Matches } from 'class-validator';
import { Args, Tool, ToolManager, Toolset } from 'decotool';
import { PostgresStore } from 'decotool/postgres';
import { SqliteStore } from 'decotool/sqlite';

class Refund {
  @Matches(/^ORD-\d+$/) order!: string;
}

@Toolset()
class Refunds {
  @Tool<Refund>({ description: 'Refund an order.', approval: true, once: ({ order }) => order })
  async refund(@Args() { order }: Refund): Promise<string> {
    // The ledger stands for a payment provider, and the wait gives you time to kill the process.
    await mkdir('.decotool', { recursive: true });
    await appendFile('.decotool/ledger.txt', `${order}\n`);
    await sleep(3000);
    return `Refunded ${order}.`;
  }
}

const url = process.env.DATABASE_URL;

/** Workers and approvers each make this manager, on the store that they share. */
export const tools = await ToolManager.create({
  toolsets: [Refunds],
  store: url ? new PostgresStore(url) : new SqliteStore('.decotool/refunds.db'),
});
