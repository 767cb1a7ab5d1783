import type { LoadFnOutput } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { compile } from '../compile/compile.js';
import { withInlineMap } from '../compile/inline-map.js';
import { isCompilerOutput, isProjectFile, isTypeScript } from '../file-kinds.js';
import { Inputs } from '../inputs.js';
import { readCache, writeCache, type CacheEntry } from './cache.js';
import { seenFiles } from './claims.js';

/** What the compiler's module exports. Each kind of hook loads it in its own way. */
export interface Compiler {
  compile: typeof compile;
}

/** A file's entry, where it can be had without the compiler. */
export function readyEntry(file: string): CacheEntry | undefined {
  const inputs = new Inputs();
  const entry =
    !isTypeScript(file) && isCompilerOutput(file, inputs.read(file))
      ? { code: null, inputs: inputs.record }
      : readCache(file);
  if (entry) noteFiles(entry.inputs.files);
  return entry;
}

export function compiledEntry(file: string, compiler: Compiler): CacheEntry {
  const inputs = new Inputs();
  try {
    const { code, map, isModule } = compiler.compile(file, inputs.read(file), { inputs });
    const mapped = withInlineMap({
      code,
      map: { ...map, sources: [pathToFileURL(file).href], sourcesContent: [] },
    });
    const entry = { code: isModule ? mapped : null, inputs: inputs.record };
    writeCache(file, entry);
    return entry;
  } finally {
    noteFiles(inputs.record.files);
  }
}

export function loadResult({ code }: Pick<CacheEntry, 'code'>): LoadFnOutput | undefined {
  return code === null ? undefined : { format: 'module', source: code, shortCircuit: true };
}

function noteFiles(files: Record<string, string>): void {
  for (const file of Object.keys(files)) if (isProjectFile(file)) seenFiles.add(file);
}
