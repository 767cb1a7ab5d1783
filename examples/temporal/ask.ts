import { randomUUID } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import { agentWorkflow } from 'decotool/temporal/workflow';
import { address, taskQueue } from './temporal.js';

const input = process.argv.slice(2).join(' ') || 'Refund ORD-1';
const client = new Client({ connection: await Connection.connect({ address }) });

const workflowId = `refund-${randomUUID()}`;
const run = await client.workflow.start(agentWorkflow, {
  taskQueue,
  workflowId,
  args: [{ input }],
});
console.log(`Started ${workflowId}. A new refund waits for: npm run approve`);
console.log((await run.result()).text);
await client.connection.close();
