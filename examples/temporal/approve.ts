import { Client, Connection } from '@temporalio/client';
import { wakeAgent } from 'decotool/temporal';
import { address } from './temporal.js';
import { tools } from './tools.js';

const client = new Client({ connection: await Connection.connect({ address }) });

const approvals = await tools.pendingApprovals();
if (approvals.length === 0) console.log('Nothing waits for approval.');
for (const { id, tool, args, session } of approvals) {
  const result = await tools.decide(id, { approve: true, by: 'the example' });
  console.log(`Approved ${tool} ${JSON.stringify(args)}: ${result.content}`);
  // A run that names no session has its workflow's id as its session.
  await wakeAgent(client, session);
}
await client.connection.close();
