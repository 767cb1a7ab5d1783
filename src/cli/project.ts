import { existsSync } from 'node:fs';
import { ConfigError } from '../core/errors.js';
import { type Config, ToolManager } from '../index.js';
import { findConfigFile, readConfigFile } from './config-file.js';
import { loadEnvFile } from './env-file.js';
import type { ConfigOptions } from './options.js';

const TOOLSETS = './toolsets';

/** Reads `.env` and then the configuration. Where that names no tools, they are in `./toolsets`. */
export async function loadConfig(options: ConfigOptions): Promise<Config> {
  await loadEnvFile();
  const file = findConfigFile(options.config);
  const config = file === undefined ? {} : await readConfigFile(file);
  if (config.toolsets !== undefined || config.tools !== undefined) return config;
  if (existsSync(TOOLSETS)) return { ...config, toolsets: [TOOLSETS] };
  throw new ConfigError(
    file === undefined
      ? `There is no config/decotool.config.ts and no toolsets folder in ${process.cwd()}.\n` +
          'Run `decotool init` to make them, or name a configuration with --config.'
      : `${file} names no \`toolsets\` or \`tools\`, and there is no ${TOOLSETS} folder. Add one.`,
  );
}

/** Runs `work` with the project's tools, and then closes them and their store. */
export async function withTools<T>(
  options: ConfigOptions,
  work: (tools: ToolManager, config: Config) => Promise<T>,
): Promise<T> {
  const config = await loadConfig(options);
  const { agent: _agent, ...managerOptions } = config;
  const tools = await ToolManager.create(managerOptions);
  try {
    return await work(tools, config);
  } finally {
    await tools.close();
    await (config.store as { close?(): unknown } | undefined)?.close?.();
  }
}
