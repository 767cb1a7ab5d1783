import { ConfigError } from './errors.js';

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
function explainMissingPeer(feature: string, packages: string, error: unknown): unknown {
  const code = (error as { code?: unknown } | undefined)?.code;
  if (code !== 'ERR_MODULE_NOT_FOUND' && code !== 'MODULE_NOT_FOUND') return error;
  return new ConfigError(
    `${feature} needs a package that isn't installed. Run: npm install ${packages}`,
    {
      cause: error,
    },
  );
}
