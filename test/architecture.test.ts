import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = resolve(import.meta.dirname, '..');
const SOURCE = join(ROOT, 'src');
const LAYERS = [
  ['core', 'ui'],
  ['decorators', 'network'],
  ['schema', 'loader'],
  ['formats', 'wiring', 'store'],
  ['catalogue', 'effects'],
  ['audit'],
  ['jobs'],
  ['pipeline'],
  ['manager'],
  ['agent'],
  ['worker'],
  ['index.ts', 'index.js'],
  ['views'],
  ['inspector', 'console', 'code', 'adapters', 'testing'],
  ['cli'],
];

const imports = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' })
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) => {
    const text = readFileSync(join(SOURCE, file), 'utf8');
    const found = text.matchAll(
      /(?:^(?:import|export|\}).*? from |^import |\bimport\()'([^']+)'/gm,
    );
    return [...found].map((match) => ({ file, specifier: match[1]! }));
  });

function partOf(file: string) {
  const [folder, name] = file.split('/');
  return {
    layer: LAYERS.findIndex((layer) => layer.includes(folder!)),
    unit: folder === 'adapters' ? name : folder,
  };
}

test('imports run one way, and neither folders of one layer nor adapters import each other', () => {
  const inner = imports.filter(({ specifier }) => specifier.startsWith('.'));
  const wrong = inner.filter(({ file, specifier }) => {
    const from = partOf(file);
    const to = partOf(relative(SOURCE, resolve(SOURCE, dirname(file), specifier)));
    return from.layer < 0 || (from.unit !== to.unit && (to.layer < 0 || to.layer >= from.layer));
  });
  expect(inner.length).toBeGreaterThan(300);
  expect(wrong).toEqual([]);
});

test('adapters, the testing kit, the inspector and the CLI reach a manager only as users do', () => {
  const outer = /^(adapters|code|testing|views|inspector|console|cli)\//;
  const inner = /^(worker|agent|manager|pipeline|jobs|audit|effects|catalogue|wiring|store)\//;
  const isAllowed = (file: string, target: string) =>
    target === 'store/store.js' ||
    (/^adapters\/(sqlite|postgres)\//.test(file) && target.startsWith('store/sql/')) ||
    (file.startsWith('adapters/temporal/') && target.startsWith('agent/'));
  const reached = imports
    .filter(({ file, specifier }) => outer.test(file) && specifier.startsWith('.'))
    .map(({ file, specifier }) => [file, join(dirname(file), specifier)] as const);
  expect(reached.filter(([, target]) => target === 'index.js').length).toBeGreaterThan(30);
  expect(
    reached.filter(([file, target]) => inner.test(target) && !isAllowed(file, target)),
  ).toEqual([]);
});

test('no files import each other in a circle, not even for types', () => {
  const stem = (file: string) => file.replace(/\.(js|tsx?)$/, '');
  const edges = new Map<string, string[]>();
  for (const { file, specifier } of imports.filter((one) => one.specifier.startsWith('.')))
    edges.set(stem(file), [...(edges.get(stem(file)) ?? []), stem(join(dirname(file), specifier))]);
  const circles: string[] = [];
  const cleared = new Set<string>();
  const visit = (file: string, path: string[]) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(' > '));
    if (path.includes(file) || cleared.has(file)) return;
    for (const next of edges.get(file) ?? []) visit(next, [...path, file]);
    cleared.add(file);
  };
  for (const file of edges.keys()) visit(file, []);
  expect(cleared.size).toBeGreaterThan(300);
  expect(circles).toEqual([]);
});

test('nothing below the agent knows of sub-agents, but for the reader of released records', () => {
  const below = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' }).filter((file) =>
    /^(core|catalogue|effects|pipeline|manager|jobs)\/.*\.ts$/.test(file),
  );
  const mentioning = below.filter((file) =>
    /sub[-_ ]?agent|isAgent|\basTool/i.test(readFileSync(join(SOURCE, file), 'utf8')),
  );
  expect(mentioning).toEqual(['jobs/legacy.ts']);
});

test("a web page imports only its own files, src/ui and Preact, and a server only the page's types", () => {
  const inBrowser = (file: string) => /^(ui|[^/]+\/page)\//.test(file);
  const wrong = imports.filter(({ file, specifier }) => {
    if (!specifier.startsWith('.')) return inBrowser(file) !== /^preact\b/.test(specifier);
    const target = join(dirname(file), specifier);
    if (inBrowser(file)) return !inBrowser(target);
    return inBrowser(target) && !/\/(protocol|views)\.js$/.test(target);
  });
  expect(wrong).toEqual([]);
});

test('core imports no package', () => {
  expect(
    imports.filter(
      ({ file, specifier }) => file.startsWith('core/') && !/^(\.|node:)/.test(specifier),
    ),
  ).toEqual([]);
});

test('importing decotool loads no compiler, no openai, no Ajv and no optional peer', () => {
  const hooks = `
    import { writeSync } from 'node:fs';
    export async function resolve(specifier, context, next) {
      const resolved = await next(specifier, context);
      writeSync(1, resolved.url + '\\n');
      return resolved;
    }`;
  const program = `
    import { createRequire, register } from 'node:module';
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hooks)}`)});
    await import('decotool');
    console.log(Object.keys(createRequire(import.meta.url).cache).join('\\n'));`;
  const loaded = execFileSync(process.execPath, ['--input-type=module', '-e', program], {
    cwd: ROOT,
    encoding: 'utf8',
  });
  const packages = new Set(
    [...loaded.matchAll(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/g)].map((match) => match[1]),
  );
  const allowed = [
    'reflect-metadata',
    'tsyringe',
    'tslib',
    'js-tokens',
    'class-validator',
    'validator',
    'libphonenumber-js',
    'class-transformer',
  ];
  expect(packages).toContain('tsyringe');
  expect([...packages].filter((name) => !allowed.includes(name!))).toEqual([]);
});
