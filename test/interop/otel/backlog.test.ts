import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { createWorker, defineTool, ToolManager } from 'decotool';
import { observeBacklog, traceTools } from 'decotool/otel';
import { afterEach, expect, test, vi } from 'vitest';

afterEach(() => void vi.useRealTimers());

class Reader extends MetricReader {
  protected async onForceFlush() {}
  protected async onShutdown() {}
}

const tool = (name: string, run: (args: any, context: any) => unknown, options = {}) =>
  defineTool({ name, description: 'A tool.', run, ...options });

async function shop() {
  const reader = new Reader();
  const meter = new MeterProvider({ readers: [reader] }).getMeter('shop');
  const tools = await ToolManager.create({
    middleware: [traceTools({ meter })],
    onError() {},
    tools: [
      tool('look', () => 'ok'),
      tool('pay', () => 'ok', { approval: true }),
      tool('flaky', () => Promise.reject(new Error('Dropped.')), { once: () => 'A' }),
      tool('nap', (_, { sleep }) => sleep('nap', 1000), { durable: true }),
      tool('buy', (_, { call }) => call('pay', 'pay', {}), { durable: true }),
    ],
  });
  const points = async (name: string) =>
    (await reader.collect()).resourceMetrics.scopeMetrics
      .flatMap(({ metrics }) => metrics)
      .filter(({ descriptor }) => descriptor.name === `decotool.${name}`)
      .flatMap(({ dataPoints }) =>
        dataPoints.map((one) => [...Object.values(one.attributes), one.value]),
      );
  const backlog = async () =>
    [
      await points('approvals.pending'),
      await points('outcomes.unknown'),
      await points('jobs.overdue'),
    ].flat(2);
  return { tools, points, backlog, stop: observeBacklog(tools, { meter }) };
}

test('calls are counted by tool and code, without the names that a model made up', async () => {
  const { tools, points } = await shop();
  for (const name of ['look', 'look', 'pay', 'invented']) await tools.call(name);
  await tools.disable('look');
  await tools.call('look');
  expect(await points('tool.calls')).toEqual([
    ['look', 'OK', 2],
    ['pay', 'APPROVAL_REQUIRED', 1],
    ['UNKNOWN_TOOL', 1],
    ['look', 'TOOL_DISABLED', 1],
  ]);
});

test('the gauges follow approvals, unknown outcomes and overdue jobs up, and back to zero', async () => {
  const { tools, backlog } = await shop();
  const later = () => vi.setSystemTime(Date.now() + 120_000);
  for (const name of ['flaky', 'nap', 'buy']) await tools.call(name);
  expect(await backlog()).toEqual([1, 1, 0]);
  later();
  expect(await backlog()).toEqual([1, 1, 1]);
  await tools.decide((await tools.pendingApprovals())[0]!.id, { approve: true });
  later();
  expect(await backlog()).toEqual([0, 1, 2]);
  await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: true });
  await createWorker({ tools }).runDue();
  expect(await backlog()).toEqual([0, 0, 0]);
});

test('once it is stopped, a collection no longer asks the manager', async () => {
  const { tools, backlog, stop } = await shop();
  const asked = vi.spyOn(tools, 'pendingApprovals');
  stop();
  await backlog();
  expect(asked).not.toHaveBeenCalled();
});
