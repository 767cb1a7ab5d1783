// One contender on one workload, beside the floor.
import assert from 'node:assert/strict';
import floor from '../contenders/floor.js';
import { interleave, publish } from '../measure.js';
import { workloads, type Runner, type Workload } from '../workloads.js';

const [name, kind] = process.argv.slice(2);
const workload = workloads[kind as keyof typeof workloads];
const contender = (await import(`../contenders/${name}.ts`)) as {
  default: (workload: Workload) => Runner | Promise<Runner>;
};
const runners = [floor(workload), await contender.default(workload)];

for (const runner of runners) {
  const outcome = await runner.run();
  assert.match(runner.contentOf?.(outcome as never) ?? String(outcome), workload.answer);
}
const [floorUs, us] = await interleave(...runners);
publish({ floorUs, us, ratio: us! / floorUs! });
