// The one transform behind every plugin.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isAbsolute, resolve } from 'node:path';
import type { CompileOptions } from '../compile/compilation.js';
import { compile, type Compiled } from '../compile/compile.js';
import {
  isCompilerOutput,
  isDeclaration,
  isPathSpecifier,
  isProjectFile,
  isScript,
  isTypeScript,
} from '../file-kinds.js';
import { Inputs } from '../inputs.js';
import { pathBetween } from '../paths.js';
import { isAlias, resolveImport } from '../resolve.js';
import { parseSource } from '../signatures/source.js';
import { withEngine } from './embed-engine.js';

/** Hears of what else the result depends on. */
export interface Watcher {
  file(path: string): void;
  folder(path: string): void;
}

/** The project's file that a module id stands for. A virtual module, or part of a file, has none. */
export function sourceFileOf(id: string): string | undefined {
  if (!isAbsolute(id) || !isScript(id) || isDeclaration(id) || id.includes('?')) return undefined;
  const file = resolve(id);
  return isProjectFile(file) && existsSync(file) ? file : undefined;
}

/** Compiles one of the project's files, unless it is JavaScript that is better left to the host. */
export function transform(
  file: string,
  text: string,
  options: Omit<CompileOptions, 'inputs'>,
  watcher?: Watcher,
): Compiled | undefined {
  if (!isTypeScript(file) && (isCompilerOutput(file, text) || !parses(file, text)))
    return undefined;
  const inputs = new Inputs();
  try {
    const compiled = compile(file, text, { ...options, inputs, isBundled: true });
    // Only what is shipped has a root.
    return options.root === undefined ? compiled : withEngine(file, compiled);
  } finally {
    for (const path of inputs.searched) if (!isScript(path)) watcher?.folder(path);
    for (const read of Object.keys(inputs.record.files)) {
      if (read !== file && isProjectFile(read)) watcher?.file(read);
    }
  }
}

/** For a host that may not find imports as TypeScript does: each of the project's names its file. */
export function resolvingOptions(file: string): Omit<CompileOptions, 'inputs'> {
  return {
    reflectFrom: resolveImport(file, 'reflect-metadata')
      ? 'reflect-metadata'
      : pathBetween(file, ownReflectMetadata()),
    rewrite: (specifier) => {
      const found = resolveImport(file, specifier);
      const isOwn = found && (isPathSpecifier(specifier) || isAlias(file, specifier, found));
      return isOwn ? pathBetween(file, found) : specifier;
    },
  };
}

export function ownReflectMetadata(): string {
  return createRequire(import.meta.url).resolve('reflect-metadata');
}

/** Other plugins may teach the host dialects of JavaScript. */
function parses(file: string, text: string): boolean {
  try {
    parseSource(file, text);
    return true;
  } catch {
    return false;
  }
}
