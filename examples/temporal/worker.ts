import { createRequire } from 'node:module';
import { NativeConnection, Worker } from '@temporalio/worker';
import { Agent } from 'decotool';
import { OpenAIModel } from 'decotool/openai';
import { createActivities } from 'decotool/temporal';
import { standInModel } from './stand-in-model.js';
import { address, taskQueue } from './temporal.js';
import { tools } from './tools.js';

const { OPENAI_MODEL } = process.env;
const model = OPENAI_MODEL ? new OpenAIModel({ model: OPENAI_MODEL }) : standInModel;
const agent = new Agent({ tools, model, instructions: 'You handle refunds for a shop.' });

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  workflowsPath: createRequire(import.meta.url).resolve('decotool/temporal/workflow'),
  activities: createActivities(agent),
});
await worker.run();
