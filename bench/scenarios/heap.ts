// The heap over a million stateful calls on one session.
import { calling } from '../contenders/decotool.js';
import { publish } from '../measure.js';
import { workloads } from '../workloads.js';
import { statefulTools } from './stateful-tools.js';

const runner = calling(await statefulTools(), workloads.flat);

async function heapAfter(calls: number): Promise<number> {
  for (let count = 0; count < calls; count++) await runner.run();
  globalThis.gc!();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

publish({ earlyMb: await heapAfter(50_000), lateMb: await heapAfter(950_000) });
