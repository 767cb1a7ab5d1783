// The flat call, before and after 1,000 more argument classes become tools.
import { defineTool, ToolManager } from 'decotool';
import { declareClasses } from '../contenders/argument-classes.js';
import { calling, Orders } from '../contenders/decotool.js';
import floor from '../contenders/floor.js';
import { interleave, publish } from '../measure.js';
import { handlers, workloads } from '../workloads.js';

const tools = await ToolManager.create({ toolsets: [Orders] });
const runners = [floor(workloads.flat), calling(tools, workloads.flat)];
const ratio = async (): Promise<number> =>
  interleave(...runners).then(([floorUs, us]) => us! / floorUs!);

const before = await ratio();
tools.addTools(
  declareClasses(1000).map((parameters, index) =>
    defineTool({
      name: `tool_${index}`,
      description: 'Cancel an order.',
      parameters,
      run: handlers.cancel_order,
    }),
  ),
);
publish({ before, after: await ratio() });
