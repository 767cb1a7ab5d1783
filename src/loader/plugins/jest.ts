import { hashOf, readText } from '../read-text.js';
import { forgetResolutions } from '../resolve.js';
import { toCommonJs } from './to-commonjs.js';
import { resolvingOptions, sourceFileOf, transform } from './transform.js';

interface Output {
  code: string;
  map?: object;
}

interface JestOptions {
  /** Whether Jest will run the result as an ES module. */
  supportsStaticESM: boolean;
  instrument: boolean;
  configString: string;
}

/** What `getCacheKey` compiled last, which `process` is asked for next. */
let latest: { path: string; output: Output } | undefined;

function compileFor(source: string, path: string, { supportsStaticESM }: JestOptions): Output {
  const file = sourceFileOf(path);
  if (!file) return { code: source };
  forgetResolutions();
  // Jest matches its mocks by file, so an import that is rewritten still gets its mock.
  const options = { ...resolvingOptions(file), checksNow: true };
  const compiled = transform(file, readText(file), options);
  if (!compiled) return { code: source };
  const { code, map } = supportsStaticESM || !compiled.isModule ? compiled : toCommonJs(compiled);
  return { code, map };
}

/** Compiles a project's files as decotool's loader does: `transform: { '^.+\\.(t|j)s$': 'decotool/jest' }`. */
const transformer: object = {
  // A signature depends on other files' types too, so only the output itself can be the key.
  getCacheKey(source: string, path: string, options: JestOptions): string {
    latest = { path, output: compileFor(source, path, options) };
    return hashOf(JSON.stringify([latest, source, options.instrument, options.configString]));
  },
  process(source: string, path: string, options: JestOptions): Output {
    return latest?.path === path ? latest.output : compileFor(source, path, options);
  },
};

export default transformer;
