import { defineTool, ToolManager } from 'decotool';
import { expect, test } from 'vitest';
import { DRIVERS } from './drivers.js';

const refund = defineTool({
  name: 'refund',
  description: 'Give the money for an order back.',
  parameters: { type: 'object', properties: { order: { type: 'integer' } }, required: ['order'] },
  defer: true,
  run: ({ order }) => `Refunded ${String(order)}.`,
});

test.each(DRIVERS)('a deferred tool is found and called through $name', async (driver) => {
  const tools = await ToolManager.create({ tools: [refund] });
  expect(driver.listed(tools).map(({ name }) => name)).toEqual(['search_tools', 'call_tool']);

  const [found] = await driver.run(tools, [['search_tools', { query: 'money back' }]]);
  const { name } = JSON.parse(found!.content).tools[0];
  const [called] = await driver.run(tools, [['call_tool', { name, arguments: { order: 7 } }]]);
  expect(called!.content).toBe('Refunded 7.');
});
