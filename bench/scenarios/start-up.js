// Times a whole process that starts a manager on 500 toolset files: from cached source, and built.
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const FILES = 500;
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 9);
const root = join(import.meta.dirname, '../.decotool/start-up');

const toolset = (index) => `import { Tool, Toolset } from 'decotool';
import { Prices, type Size } from '../prices.js';

@Toolset()
export class Shop${index} {
  constructor(private readonly prices: Prices) {}

  /**
   * Quote a price.
   * @param size The size of the box.
   */
  @Tool({ effect: 'read' })
  quote_${index}(size: Size, count = 1): number {
    return this.prices.of(size) * count;
  }
}
`;

const files = {
  'package.json': '{ "type": "module" }',
  'tsconfig.json': '{ "compilerOptions": { "experimentalDecorators": true } }',
  'src/prices.ts': `export type Size = 'small' | 'large';
export class Prices { of(size: Size): number { return size.length; } }`,
  'main.js': `import { ToolManager } from 'decotool';
const tools = await ToolManager.create({ toolsets: [process.argv[2]] });
if (tools.listTools().length !== ${FILES}) throw new Error('Some tools are missing.');
const { user, system } = process.cpuUsage();
console.log(JSON.stringify({ ms: performance.now(), cpuMs: (user + system) / 1000 }));`,
};
for (let index = 0; index < FILES; index++) files[`src/toolsets/shop-${index}.ts`] = toolset(index);

const node = (...args) => execFileSync(process.execPath, args, { cwd: root, encoding: 'utf8' });
const median = (runs, key) => runs.map((run) => run[key]).sort((a, b) => a - b)[runs.length >> 1];

mkdirSync(join(root, 'src/toolsets'), { recursive: true });
try {
  for (const [name, text] of Object.entries(files)) writeFileSync(join(root, name), text);
  node('../../node_modules/decotool/dist/cli/bin.js', 'build', 'src', '--out', 'built');
  node('main.js', 'src/toolsets');
  const runs = { src: [], built: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const [folder, list] of Object.entries(runs))
      list.push(JSON.parse(node('main.js', `${folder}/toolsets`)));
  }
  const [cached, built] = Object.values(runs).map((list) => ({
    ms: median(list, 'ms'),
    cpuMs: median(list, 'cpuMs'),
  }));
  console.log(JSON.stringify({ cached, built }));
} finally {
  rmSync(root, { recursive: true });
}
