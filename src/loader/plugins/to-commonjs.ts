import { decode, encode, type SourceMapSegment } from '@jridgewell/sourcemap-codec';
import { transform } from 'sucrase';
import type { Compiled } from '../compile/compile.js';
import { Edits } from '../compile/edits.js';
import { descendantsOf, nameOf, parseAs } from '../signatures/source.js';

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
  for (const node of descendantsOf(program)) {
    if (node.type === 'MetaProperty' && node.meta.name === 'import') {
      edits.replace(node, META);
      usesMeta = true;
    }
    // Jest gives every module `jest`, and a mock is hoisted only if it uses that one.
    if (node.type === 'ImportDeclaration' && node.source.value === '@jest/globals') {
      const entry = node.specifiers.find(({ local }) => nameOf(local) === 'jest');
      if (entry) edits.replace(entry, `jest as ${META}jest`);
    }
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
  const mappings = chain(edits.mapBack(sourceMap!.mappings), compiled.map.mappings);
  return { ...compiled, code, map: { ...compiled.map, mappings } };
}

/** Mappings from the last output to the source, through the output in between. */
function chain(last: string, first: string): string {
  const earlier = decode(first);
  const follow = ([generated, , line, column]: SourceMapSegment): SourceMapSegment[] => {
    const found = earlier[line!]?.findLast(([start]) => start <= column!);
    return found && found.length > 1 ? [[generated, 0, found[2]!, found[3]!]] : [];
  };
  return encode(decode(last).map((segments) => segments.flatMap(follow)));
}
