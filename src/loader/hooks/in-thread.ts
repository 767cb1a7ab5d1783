// The hooks for `module.registerHooks`, which are synchronous and also see `require()`.
import {
  createRequire,
  type LoadFnOutput,
  type LoadHookContext,
  type ResolveFnOutput,
  type ResolveHookContext,
} from 'node:module';
import { claim, claimedFile, noticeResolved, recover } from './claims.js';
import { compiledEntry, loadResult, readyEntry, type Compiler } from './module-source.js';

export function resolve(
  specifier: string,
  context: ResolveHookContext,
  next: (specifier: string, context: ResolveHookContext) => ResolveFnOutput,
): ResolveFnOutput {
  if (isRequire(context)) return next(specifier, context);
  const { parentURL } = context;
  const url = claim(specifier, parentURL);
  if (url) return { url, shortCircuit: true };
  try {
    const resolved = next(specifier, context);
    noticeResolved(specifier, resolved.url);
    return resolved;
  } catch (error) {
    return { url: recover(specifier, parentURL, error), shortCircuit: true };
  }
}

export function load(
  url: string,
  context: LoadHookContext,
  next: (url: string, context: LoadHookContext) => LoadFnOutput,
): LoadFnOutput {
  const file = isRequire(context) ? undefined : claimedFile(url);
  if (!file) return next(url, context);
  const entry =
    readyEntry(file) ??
    compiledEntry(file, createRequire(import.meta.url)('../compile/compile.js') as Compiler);
  return loadResult(entry) ?? next(url, context);
}

/** `require()` is left alone, as it is on the versions of Node that have no such hooks. */
function isRequire({ conditions }: { conditions?: Iterable<string> }): boolean {
  return [...(conditions ?? [])].includes('require');
}
