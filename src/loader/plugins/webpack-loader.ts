import { decodeText } from '../../core/decode-text.js';
import { forgetResolutions } from '../resolve.js';
import { resolvingOptions, sourceFileOf, transform } from './transform.js';

/** What webpack, Rspack and Turbopack all give a loader. */
interface LoaderContext {
  resourcePath: string;
  rootContext: string;
  addDependency(file: string): void;
  addContextDependency(folder: string): void;
  callback(error: null, code: string | Buffer, map?: object): void;
}

/** Compiles a project's files as decotool's loader does, for webpack, Rspack and Next.js. */
export default function loader(this: unknown, source: Buffer | string): void {
  const context = this as LoaderContext;
  const file = sourceFileOf(context.resourcePath);
  // A loader isn't told when a build starts, and files may have come or gone since the last.
  forgetResolutions();
  const compiled =
    file &&
    transform(
      file,
      decodeText(Buffer.from(source), file),
      { ...resolvingOptions(file), root: context.rootContext },
      {
        file: (path) => context.addDependency(path),
        folder: (path) => context.addContextDependency(path),
      },
    );
  if (compiled) context.callback(null, compiled.code, compiled.map);
  else context.callback(null, source);
}

/** Asks for bytes rather than text, since a file may be UTF-16. */
export const raw = true;
