import { ConfigError } from './errors.js';

/**
 * The oldest version of each peer that a subpath works with. They aren't in package.json, where npm
 * would refuse to install decotool beside an older one, even for an app that never uses the subpath.
 */
const OLDEST_PEERS = {
  'decotool/ai-sdk': { ai: '6.0.0' },
  'decotool/code': { 'quickjs-wasi': '3.11.1' },
  'decotool/langchain': { '@langchain/core': '1.5.1' },
  'decotool/mcp': {
    '@modelcontextprotocol/client': '2.6.0',
    '@modelcontextprotocol/node': '2.1.2',
    '@modelcontextprotocol/server': '2.6.0',
  },
  'decotool/nestjs': { '@nestjs/common': '11.0.0', '@nestjs/core': '11.0.0' },
  'decotool/openai-agents': { '@openai/agents': '0.20.0' },
  'decotool/otel': { '@opentelemetry/api': '1.9.0' },
  'decotool/postgres': { pg: '8.11.0' },
  'decotool/sqlite': { libsql: '0.5.0' },
  'decotool/temporal': {
    '@temporalio/activity': '1.28.0',
    '@temporalio/client': '1.28.0',
    '@temporalio/workflow': '1.28.0',
  },
};

type Subpath = keyof typeof OLDEST_PEERS;

/** Refuses a peer that is too old. One that is missing is reported where it is imported. */
export function checkPeers(subpath: Subpath): void {
  for (const [name, oldest] of Object.entries(OLDEST_PEERS[subpath])) {
    const version = installedVersion(name);
    if (version === undefined || !isOlder(version, oldest)) continue;
    throw new ConfigError(
      `${subpath} needs ${name} ${oldest} or later, but ${version} is installed. Run: npm install ${name}@latest`,
    );
  }
}

/** Loads an adapter that imports its peers statically. The build writes the module that calls this. */
export function importAdapter<T>(subpath: Subpath, load: () => Promise<T>): Promise<T> {
  checkPeers(subpath);
  return importPeer(subpath, Object.keys(OLDEST_PEERS[subpath]).join(' '), load);
}

/** Loads an optional peer dependency, or says what to install. */
export async function importPeer<T>(
  feature: string,
  packages: string,
  load: () => Promise<T>,
): Promise<T> {
  try {
    return await load();
  } catch (error) {
    throw explainMissingPeer(feature, packages, error);
  }
}

/** Turns a failure to find a peer into advice. Any other error comes back as it is. */
export function explainMissingPeer(feature: string, packages: string, error: unknown): unknown {
  const code = (error as { code?: unknown } | undefined)?.code;
  if (code !== 'ERR_MODULE_NOT_FOUND' && code !== 'MODULE_NOT_FOUND') return error;
  return new ConfigError(
    `${feature} needs a package that isn't installed. Run: npm install ${packages}`,
    { cause: error },
  );
}

/** It looks in the folders itself, since many packages don't export their package.json. */
function installedVersion(name: string): string | undefined {
  const { createRequire } = process.getBuiltinModule('node:module');
  const { existsSync, readFileSync } = process.getBuiltinModule('node:fs');
  try {
    const manifest = createRequire(import.meta.url)
      .resolve.paths(name)
      ?.map((folder) => `${folder}/${name}/package.json`)
      .find((path) => existsSync(path));
    return manifest && (JSON.parse(readFileSync(manifest, 'utf8')) as { version?: string }).version;
  } catch {
    // A bundle has no folders to look in.
    return undefined;
  }
}

function isOlder(version: string, than: string): boolean {
  const parts = version.split('.');
  const steps = than.split('.').map((part, index) => parseInt(parts[index] ?? '0') - Number(part));
  return (steps.find((step) => step !== 0) ?? 0) < 0;
}
