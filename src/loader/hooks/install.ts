import 'reflect-metadata';
import nodeModule from 'node:module';
import { specifierOf, type Request } from './requests.js';

let installed: Promise<void> | undefined;

export function areHooksInstalled(): boolean {
  return installed !== undefined;
}

/** Sends a request to the hooks, which are installed on first use. */
export async function ask(request: Request): Promise<Record<string, unknown>> {
  await (installed ??= install());
  return (await import(specifierOf(request))) as Record<string, unknown>;
}

async function install(): Promise<void> {
  process.setSourceMapsEnabled(true);
  const { registerHooks } = nodeModule as { registerHooks?: (hooks: object) => void };
  if (registerHooks && hasSoundInThreadHooks()) registerHooks(await import('./in-thread.js'));
  else nodeModule.register('./off-thread.js', import.meta.url);
}

/** Early `registerHooks` broke CommonJS beside other loaders. Later, `register` is deprecated. */
function hasSoundInThreadHooks(): boolean {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  return major > 25 || (major === 25 && minor >= 2) || (major === 24 && minor >= 12);
}
