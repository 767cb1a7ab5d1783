// The flat call with transactional state of three sizes.
import assert from 'node:assert/strict';
import { calling } from '../contenders/decotool.js';
import floor from '../contenders/floor.js';
import { interleave, publish } from '../measure.js';
import { workloads } from '../workloads.js';
import { fill, statefulTools } from './stateful-tools.js';

const runners = [];
for (const kilobytes of [1, 10, 100]) {
  const tools = await statefulTools();
  await fill(tools, kilobytes * 1024);
  const runner = calling(tools, workloads.flat);
  assert.match(runner.contentOf!((await runner.run()) as never), workloads.flat.answer);
  runners.push(runner);
}
const [floorUs, ...us] = await interleave(floor(workloads.flat), ...runners);
publish({ floorUs, us });
