import 'reflect-metadata';
import nodeModule from 'node:module';
import { ConfigError } from '../../core/errors.js';
import { specifierOf, type Request } from './requests.js';

let installed: Promise<void> | undefined;

export function areHooksInstalled(): boolean {
  return installed !== undefined;
}

export function hooksHaveOwnThread(): boolean {
  return !process.versions.bun && !process.versions.deno && !hasSoundInThreadHooks();
}

/** Sends a request to the hooks, which are installed on first use. */
export async function ask(request: Request): Promise<Record<string, unknown>> {
  await (installed ??= install());
  // Bun's plugin runs on this thread, and takes no part in resolving.
  const specifier = process.versions.bun
    ? (await import('./claims.js')).answer(request)
    : specifierOf(request);
  return (await import(specifier)) as Record<string, unknown>;
}

async function install(): Promise<void> {
  if (process.versions.bun) return (await import('./bun.js')).registerWithBun();
  if (process.versions.deno) await import('./deno.js');
  process.setSourceMapsEnabled(true);
  const { registerHooks } = nodeModule as { registerHooks?: (hooks: object) => void };
  if (registerHooks && hasSoundInThreadHooks()) registerHooks(await import('./in-thread.js'));
  else if (!process.versions.deno) nodeModule.register('./off-thread.js', import.meta.url);
  else {
    throw new ConfigError(
      "This version of Deno can't compile toolsets as they load. Upgrade it, or run `decotool build` and discover its output.",
    );
  }
}

/** Early `registerHooks` broke CommonJS beside other loaders. Later, `register` is deprecated. */
function hasSoundInThreadHooks(): boolean {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  return major > 25 || (major === 25 && minor >= 2) || (major === 24 && minor >= 12);
}
