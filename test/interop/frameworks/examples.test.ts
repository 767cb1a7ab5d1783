import { expect, onTestFinished, test } from 'vitest';
import { compileExamples } from '../providers/example-project.js';
import { DRIVERS } from './drivers.js';

test.each(DRIVERS)("the manual's example for $name type-checks and runs", async (driver) => {
  const examples = compileExamples(driver.page);
  onTestFinished(examples.remove);
  const { answer } = await examples.load('answer');
  const { tools } = await examples.load('tools');

  expect(await answer(driver.model([['add_item', { sku: 'A1' }]]), 'u1', 'Add A1.')).toBe('Done.');
  const next = await tools.call('add_item', { sku: 'B2' }, { principal: { id: 'u1' } });
  expect(next.data).toEqual(['A1', 'B2']);
});
