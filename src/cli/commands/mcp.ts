import { once } from 'node:events';
import { Command } from 'commander';
import { ConfigError } from '../../core/errors.js';
import { namesThatMayAsk } from '../../core/may-ask.js';
import type { ToolManager } from '../../index.js';
import {
  addConfigOption,
  addScopeOptions,
  notBlank,
  parsePort,
  scopeOf,
  type ConfigOptions,
  type ScopeOptions,
} from '../options.js';
import { writeNote } from '../output.js';
import { stopSignal } from '../stop-signal.js';
import { isForgetful } from '../waiting-work.js';

interface McpOptions extends ConfigOptions, ScopeOptions {
  http?: number;
  cwd?: string;
  askUser?: boolean;
}

export function mcpCommand(): Command {
  const command = new Command('mcp')
    .description('serve the tools over MCP, on stdio or HTTP')
    .option('--http <port>', 'serve at http://127.0.0.1:<port>/mcp instead of stdio', parsePort)
    .option('--cwd <dir>', "the project's folder, for a client that starts elsewhere", notBlank)
    .option('--ask-user', "let the client's user decide approvals, in the client's prompt");
  return addScopeOptions(addConfigOption(command)).action(serve);
}

async function serve(options: McpOptions): Promise<void> {
  const { reserveStdout } = await import('../../adapters/mcp/server/reserve-stdout.js');
  const output = reserveStdout();
  if (options.cwd !== undefined) enter(options.cwd);

  const { withTools } = await import('../project.js');
  await withTools(options, async (tools, config) => {
    if (!options.askUser && (await isForgetful(config))) warnOfUndecidable(tools);
    const served = { ...scopeOf(options), askUser: options.askUser };
    const signal = stopSignal();

    if (options.http === undefined) {
      const { serveOn } = await import('../../adapters/mcp/server/stdio.js');
      const { loadServerSdk } = await import('../../adapters/mcp/server/sdk.js');
      await loadServerSdk(); // Announce nothing if the package is missing.
      writeNote('Serving MCP on stdio.');
      return serveOn(output, tools, { ...served, signal });
    }
    const { listenOnLoopback } = await import('../../adapters/mcp/server/loopback.js');
    const server = await listenOnLoopback(tools, options.http, served);
    writeNote(`Serving MCP at ${server.url}`);
    if (!signal.aborted) await once(signal, 'abort');
    await server.close();
  });
}

function warnOfUndecidable(tools: ToolManager): void {
  const names = namesThatMayAsk(tools.describeTools());
  if (names.length === 0) return;
  writeNote(
    `warning: ${names.join(', ')} may need approval, and no other process can see this one's ` +
      'memory. Pass --ask-user, or configure a durable `store` and use `decotool approvals`.',
  );
}

function enter(folder: string): void {
  try {
    process.chdir(folder);
  } catch (cause) {
    throw new ConfigError(`--cwd ${folder}: there is no such folder to enter.`, { cause });
  }
}
