import { transform } from 'sucrase';
import type { Compiled } from '../compile/compile.js';
import { Edits } from '../compile/edits.js';
import { usesOf } from '../compile/import-uses.js';
import { literal } from '../compile/print-signature.js';
import { descendantsOf, parseAs } from '../signatures/source.js';

// As long as `import.meta`, so that swapping one for the other moves no column.
const META = '__decotool$';
const DEFINE_META = `var ${META} = { url: require("node:url").pathToFileURL(__filename).href, filename: __filename, dirname: __dirname };`;

/** Compiled code as Jest runs it: CommonJS, with `jest.mock` above the imports. */
export function toCommonJs(compiled: Compiled): Compiled {
  const file = compiled.map.sources[0]!;
  const isJsx = file.endsWith('x');
  const edits = new Edits(compiled.code);
  const { program } = parseAs(isJsx ? 'jsx' : 'js', file, compiled.code);
  let usesMeta = false;
  const nodes = descendantsOf(program);
  for (const node of nodes) {
    if (node.type === 'MetaProperty' && node.meta.name === 'import') {
      edits.replace(node, META);
      usesMeta = true;
    }
    if (node.type !== 'ImportDeclaration') continue;
    const [first] = node.specifiers;
    const jest = node.specifiers.find(({ local }) => local.name === 'jest');
    // Jest gives every module `jest`, and a mock is hoisted only if it uses that one.
    if (jest && node.source.value === '@jest/globals') edits.replace(jest, `jest as ${META}jest`);
    // As under tsc, `import * as request from 'supertest'` is the module itself, and can be called.
    if (first?.type !== 'ImportNamespaceSpecifier') continue;
    const { name } = first.local;
    if (!usesOf(name, nodes).reads.includes('default'))
      edits.replace(node, `const ${name} = require(${literal(node.source.value)});`);
  }
  if (usesMeta) edits.insert(program.body[0]!.start, DEFINE_META);

  const { code, sourceMap } = transform(edits.apply(), {
    transforms: isJsx ? ['imports', 'jest', 'jsx'] : ['imports', 'jest'],
    jsxRuntime: 'automatic',
    production: true,
    disableESTransforms: true,
    filePath: file,
    sourceMapOptions: { compiledFilename: file },
  });
  return {
    ...compiled,
    code,
    map: { ...compiled.map, ...edits.mapBack(sourceMap!, compiled.map) },
  };
}
