import { expect, test } from 'vitest';
import { discover, schemaOf, toolset } from './project.js';

test('enums and defaults take every constant expression that TypeScript allows in an enum', async () => {
  const tools = await discover({
    'kinds.ts': `const APP = 'shop', VERSION = 2;
      export const /* the page */ PAGE = +20;
      export let changing = 1;
      export enum Topic { Paid = \`\${APP}.paid.v\${VERSION}\`, Sent = APP + VERSION }
      export const enum Mask { A = ~0, B = 7 & 2, C = 16 >> 2, D = 7 % 4, E = 1 ^ 9 }`,
    'toolsets/a.ts': toolset(
      `/** Lists. */ @Tool() list(topic: Topic, mask: Mask, page = PAGE, size: number = changing) {}`,
      `import { changing, Mask, PAGE, Topic } from '../kinds';`,
    ),
  });
  const { topic, mask, page, size } = schemaOf(tools, 'list').properties;
  expect(topic.enum).toEqual(['shop.paid.v2', 'shop2']);
  expect(mask.enum).toEqual([-1, 2, 4, 3, 8]);
  expect(page).toEqual({ type: 'number', default: 20 });
  expect(size).toEqual({ type: 'number' });
});

test("a class's readonly static gives a parameter its type and default", async () => {
  const tools = await discover({
    'toolsets/a.ts': toolset(`private static readonly LIMIT = 5; static size = 1;
      /** Lists. */ @Tool() list(limit = Tools.LIMIT, size: number = Tools.size) {}`),
  });
  expect(schemaOf(tools, 'list').properties).toEqual({
    limit: { type: 'number', default: 5 },
    size: { type: 'number' },
  });
});
