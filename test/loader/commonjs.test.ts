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
