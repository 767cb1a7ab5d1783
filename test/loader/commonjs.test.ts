import { expect, test } from 'vitest';
import { CLI, discover, node, project, REGISTER } from './project.js';

/** What `src/app.ts` prints through the loader, and then built. */
async function outputs(root: string): Promise<string[]> {
  const loaded = await node(root, ...REGISTER, 'src/app.ts');
  await node(root, CLI, 'build', 'src', '--out', 'dist');
  const built = await node(root, 'dist/app.js');
  return [loaded, built].map(({ stdout, stderr }) => stdout + stderr);
}

test('TypeScript imports names from JSON, and from CommonJS that hides them from Node', async () => {
  const root = project({
    'package.json': '{ "version": "1.2.3" }',
    'node_modules/old/index.js': 'const all = { twice: (n) => n * 2 }; module.exports = all;',
    'src/legacy.js': 'module.exports = { rate: 3, unit: "kg" };',
    'src/barrel.ts': `export { twice as double } from 'old';`,
    'src/app.ts': `const early = version;
      import { version } from '../package.json';
      import { Options } from 'old';
      import { double } from './barrel';
      import legacy, {
        rate,
        unit as label,
      } from './legacy';
      const options: Options = {};
      export { rate };
      console.log(early, double(rate), label, legacy.rate);`,
  });
  expect(await outputs(root)).toEqual(['1.2.3 6 kg 3\n', '1.2.3 6 kg 3\n']);
});

test('a name that CommonJS lacks still fails the load, at its import', async () => {
  const loading = discover({
    'legacy.js': 'module.exports = { rate: 3 };',
    'toolsets/a.ts': `interface A {}\nimport { rates } from '../legacy';\n\nconsole.log(rates);`,
  });
  await expect(loading).rejects.toThrow(/a\.ts:2: .*'\.\.\/legacy' has no export named 'rates'/);
});

test('require.main === module holds in the entry file alone', async () => {
  const root = project({
    'src/other.ts': `if (require.main === module) console.log('wrong');
      if (module !== require.main) console.log('imported');`,
    'src/app.ts': `import './other'; if (require.main === module) console.log('main');`,
  });
  expect(await outputs(root)).toEqual(['imported\nmain\n', 'imported\nmain\n']);
});

const OLD_FILES = {
  'src/colours.json': '["red", "green"]',
  'src/shout.cjs': 'module.exports = (text) => text.toUpperCase();',
  'src/computed.cjs': '// No module.exports here.\nObject.assign(exports, { rate: 3 });',
  'src/compiled.cjs': `Object.defineProperty(exports, '__esModule', { value: true });
    exports.default = () => 'main'; exports.other = 'other';`,
};

test('in a CommonJS project, an import has the value that tsc gives it', async () => {
  const root = project({
    ...OLD_FILES,
    'src/assigned.ts': 'class Thing { size = 1 }\nexport = Thing;',
    'src/plain.ts': 'export const two = 2;',
    'src/app.ts': `import * as colours from './colours.json';
      import * as shout from './shout.cjs';
      import * as assert from 'node:assert';
      import * as Same from './assigned';
      import main from './compiled.cjs';
      import { rate } from './computed.cjs';
      import Thing = require('./assigned');
      import plain = require('./plain');
      assert(Same === Thing);
      console.log(JSON.stringify(colours), colours.map(shout).join(), main(), rate, new Thing().size, plain.two);`,
  });
  const expected = '["red","green"] RED,GREEN main 3 1 2\n';
  expect(await outputs(root)).toEqual([expected, expected]);
});

test.each(['commonjs', 'module'])(
  'code that reads what Node gives still works: %s',
  async (type) => {
    const root = project({
      ...OLD_FILES,
      'package.json': JSON.stringify({ type, version: '1.2.3' }),
      'src/app.ts': `import * as colours from './colours.json';
      import * as manifest from '../package.json';
      import * as all from './shout.cjs';
      import compiled from './compiled.cjs';
      const { default: shout } = all;
      console.log(shout(colours.default[0]), manifest.version, compiled.default(), compiled.other);`,
    });
    expect(await outputs(root)).toEqual(['RED 1.2.3 main other\n', 'RED 1.2.3 main other\n']);
  },
);
