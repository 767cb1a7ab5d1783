import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';

test("importing decotool and reading an app's classes changes no built-in, and runs no decorator again", () => {
  const program = `
    import 'reflect-metadata';
    import { OmitType } from '@nestjs/mapped-types';
    import { IsString } from 'class-validator';

    // A write to any of these now throws.
    for (const builtIn of [Object, Map.prototype, Reflect]) {
      for (const key of ['getOwnPropertyNames', 'set', 'decorate'].filter((key) => key in builtIn)) {
        const value = builtIn[key];
        Object.defineProperty(builtIn, key, { get: () => value, set() { throw new Error('patched ' + key); } });
      }
    }
    const { defineTool, ToolManager } = await import('decotool');

    const decorated = [];
    const registry = { addTypeMetadata: (target) => decorated.push(target.constructor.name) };
    const defaults = { shop: 'Main Street' };
    class PickupRequest { constructor() { Object.assign(this, defaults); } }
    Reflect.decorate([IsString(), (target) => void registry.addTypeMetadata(target)], PickupRequest.prototype, 'shop');

    const tools = await ToolManager.create({
      tools: [PickupRequest, OmitType(PickupRequest, [])].map((parameters, at) =>
        defineTool({ name: 'book' + at, description: 'Book it.', parameters, run: ({ shop }) => shop })),
    });
    const shops = [(await tools.call('book0')).content, (await tools.call('book1')).content];
    console.log(JSON.stringify({ decorated, shops }));`;
  const printed = execFileSync(process.execPath, ['--input-type=module', '-e', program], {
    cwd: resolve(import.meta.dirname, '../..'),
    encoding: 'utf8',
  });
  expect(JSON.parse(printed)).toEqual({
    decorated: ['PickupRequest'],
    shops: ['Main Street', 'Main Street'],
  });
});
