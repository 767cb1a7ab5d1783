// Call-scoped providers last for one pass of a job, and each child has its own.
import { Context, type DurableContext, Tool, ToolError, ToolManager, Toolset } from 'decotool';
import { inject } from 'tsyringe';
import { expect, test } from 'vitest';
import { codeOf, dataOf } from '../manager/kit.js';
import { decideAll, pay } from './kit.js';
import { jobIdOf } from './shop.js';

@Toolset()
class Orders {
  constructor(@inject('Api') readonly api: { login: string }) {}

  @Tool({ description: 'Orders.', durable: true })
  async order(@Context() { call, step }: DurableContext) {
    await call('pay', 'pay', {});
    return [await step('pack', () => this.api.login), await call('ship', 'ship', {})];
  }

  @Tool('Ships.')
  ship() {
    return this.api.login;
  }
}

test("each pass and child has its caller's dependency, and a refusal leaves the job open", async () => {
  let open = 0;
  const useFactory = (_: unknown, { locals: { login } }: any) => {
    if (!login) throw new ToolError('SIGNED_OUT', 'Sign in.');
    open++;
    return { login, dispose: () => open-- };
  };
  const tools = await ToolManager.create({
    toolsets: [Orders],
    tools: [pay],
    providers: [{ token: 'Api', scope: 'call', useFactory }],
  });
  const id = jobIdOf(await tools.call('order', {}, { locals: { login: 'first' } }));
  expect(open).toBe(0);
  await decideAll(tools);
  expect(codeOf(await tools.resumeJob(id))).toBe('OUTCOME_UNKNOWN');
  const result = await tools.resumeJob(id, { locals: { login: 'second' } });
  expect([dataOf(result), open]).toEqual([['second', 'second'], 0]);
});
