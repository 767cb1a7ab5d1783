import { inspect } from 'node:util';
import { Command } from 'commander';
import type { Scope } from '../../core/scope.js';
import type { Caller } from '../../inspector/page/protocol.js';
import type { Config } from '../../index.js';
import { addConfigOption, addScopeOptions, parsePort, scopeOf } from '../options.js';
import type { ConfigOptions, ScopeOptions } from '../options.js';
import { writeNote, writeOut } from '../output.js';

interface DevOptions extends ConfigOptions, ScopeOptions {
  port?: number;
}

export function devCommand(): Command {
  const command = new Command('dev')
    .description('serve the inspector, and reload the tools when a file is saved')
    .option('--port <number>', 'the port on 127.0.0.1 (default: 7410, or a free one)', parsePort);
  return addScopeOptions(addConfigOption(command)).action(dev);
}

async function dev(options: DevOptions): Promise<void> {
  const { chooseModel } = await import('../chat/choose-model.js');
  const { findConfigFile } = await import('../config-file.js');
  const { serveDevConsole } = await import('../dev-console.js');
  const { runInspector } = await import('../../inspector/inspector.js');
  // A mistyped --config is not something that an edit will fix.
  findConfigFile(options.config);

  // A stray timer or promise in a half-written tool must not take the state down with it.
  process.on('uncaughtException', (error) => writeNote(`Uncaught: ${inspect(error)}`));
  const fromShell = new Set(Object.keys(process.env));
  await runInspector({
    project: {
      load: () => loadAfresh(options, fromShell),
      files: () => ['.env', options.config ?? findConfigFile(undefined) ?? []].flat(),
      chooseModel,
      say: writeNote,
    },
    callers: { initial: scopeOf(options), scopeOf: scopeOfCaller },
    port: options.port,
    serveConsole: serveDevConsole,
    onReady(url) {
      writeOut(`Inspector: ${url}\n`);
      writeNote(`Console: ${url.replace('/?', '/console?')}`);
      writeNote('Watching for changes. Press Ctrl-C to stop.');
    },
    signal: untilInterrupted(),
  });
}

async function loadAfresh(options: DevOptions, fromShell: Set<string>): Promise<Config> {
  const { loadEnvFile } = await import('../env-file.js');
  const { loadConfig } = await import('../project.js');
  // `.env` never overrides a variable, so its earlier values step aside while it is read again.
  const earlier = Object.entries(process.env).filter(([name]) => !fromShell.has(name));
  for (const [name] of earlier) delete process.env[name];
  try {
    await loadEnvFile();
  } finally {
    for (const [name, value] of earlier) process.env[name] ??= value;
  }
  return loadConfig(options);
}

/** The page's fields mean what the command line's options do. */
function scopeOfCaller({ session, user, tenant, roles }: Caller): Scope {
  return scopeOf({
    session: session || undefined,
    user: user || undefined,
    tenant: tenant || undefined,
    role: roles.length > 0 ? roles : undefined,
  });
}

/** Aborts on a signal to stop. A tool that then won't finish gets a few seconds. */
function untilInterrupted(): AbortSignal {
  const controller = new AbortController();
  const stop = (): void => {
    controller.abort();
    setTimeout(() => process.exit(), 3000);
  };
  process.on('SIGINT', stop).on('SIGTERM', stop);
  return controller.signal;
}
