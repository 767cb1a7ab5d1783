import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Config } from '../index.js';
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { isRecord } from '../core/types.js';
import { importFile } from '../loader/load.js';

const USUAL_FILES = ['ts', 'mts', 'js', 'mjs'].map((ending) => `config/decotool.config.${ending}`);
const EXAMPLE = "export default defineConfig({ toolsets: ['./toolsets'] });";

// Records, so that the compiler notices an option that is missing here.
const OPTIONS: Record<keyof Config, true> = {
  toolsets: true,
  tools: true,
  providers: true,
  container: true,
  store: true,
  defaults: true,
  search: true,
  limits: true,
  middleware: true,
  onError: true,
  audit: true,
  refreshPrincipal: true,
  agent: true,
};
const AGENT_OPTIONS: Record<keyof NonNullable<Config['agent']>, true> = {
  model: true,
  instructions: true,
  maxSteps: true,
  escalationMessage: true,
  historyChars: true,
  output: true,
  prepareStep: true,
  maxRunTokens: true,
  maxRepeats: true,
  summarise: true,
  mediaBytes: true,
};

/** The file that `--config` names, or else the usual one if it exists. */
export function findConfigFile(named: string | undefined): string | undefined {
  if (named === undefined) return USUAL_FILES.find((file) => existsSync(file));
  if (existsSync(named) && statSync(named).isFile()) return named;
  throw new ConfigError(
    `--config ${named}: there is no such file. Paths start from the working directory.`,
  );
}

export async function readConfigFile(file: string): Promise<Config> {
  const config: unknown = await (await importFile(resolve(file)))['default'];
  if (config === undefined) {
    throw new ConfigError(`${file} has no default export. Add one:\n${EXAMPLE}`);
  }
  if (!isRecord(config)) {
    throw new ConfigError(`${file}: the default export must be an object of options:\n${EXAMPLE}`);
  }
  checkOptions(config, Object.keys(OPTIONS), file);

  const { agent } = config;
  if (isRecord(agent)) checkOptions(agent, Object.keys(AGENT_OPTIONS), file, 'agent.');
  else if (agent !== undefined) {
    throw new ConfigError(`${file}: \`agent\` must be an object, such as { instructions: '…' }.`);
  }
  return config;
}
