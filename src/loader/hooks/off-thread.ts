// The hooks for `module.register`, which runs them on a thread of their own.
import type { LoadHook, ResolveHook } from 'node:module';
import { claim, claimedFile, noticeResolved, barrels, recover, SHARED_PACKAGES } from './claims.js';
import { compiledEntry, loadResult, readyEntry } from './module-source.js';

/** By folder and specifier. Finding these again for each file is much of a cached start. */
const packages = new Map<string, ReturnType<ResolveHook>>();

export const resolve: ResolveHook = async (specifier, context, next) => {
  const { parentURL } = context;
  const url = claim(specifier, parentURL);
  if (url) return { url, shortCircuit: true };
  try {
    if (parentURL && SHARED_PACKAGES.test(specifier) && claimedFile(parentURL)) {
      const key = `${new URL('.', parentURL).href} ${specifier} ${context.conditions.join()}`;
      if (!packages.has(key)) packages.set(key, await next(specifier, context));
      return { ...(await packages.get(key)!), shortCircuit: true };
    }
    const resolved = await next(specifier, context);
    noticeResolved(specifier, resolved.url);
    return resolved;
  } catch (error) {
    return { url: recover(specifier, parentURL, error), shortCircuit: true };
  }
};

export const load: LoadHook = async (url, context, next) => {
  if (barrels.has(url)) return loadResult({ code: barrels.get(url)! })!;
  const file = claimedFile(url);
  if (!file) return next(url, context);
  // On Node 22, `require()` of an ES module crashes this thread.
  const entry = readyEntry(file) ?? compiledEntry(file, await import('../compile/compile.js'));
  return loadResult(entry) ?? next(url, context);
};
