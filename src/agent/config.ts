import type { ToolManagerOptions } from '../manager/options.js';
import type { AgentOptions } from './options.js';

/** What `config/decotool.config.ts` exports: the manager's options, and the agent's. */
export type Config = ToolManagerOptions & {
  /** The agent that `decotool chat` talks to. Without a `model`, the environment names one. */
  agent?: Partial<Omit<AgentOptions, 'tools'>>;
};

/** Types the CLI's configuration. The result also serves as `ToolManager.create`'s options. */
export function defineConfig(config: Config): Config {
  return config;
}
