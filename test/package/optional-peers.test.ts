import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { newProject } from './packed.js';
import { run } from './run.js';

let project: string;

beforeAll(() => {
  project = newProject([]);
});

/** Runs code with a subpath's exports as `lib`, and gives the error that it threw. */
function failureOf(subpath: string, use: string): string {
  const script = `
    import { Agent, ToolManager } from 'decotool';
    import { ScriptedModel } from 'decotool/testing';
    const tools = await ToolManager.create();
    const agent = new Agent({ tools, model: new ScriptedModel([]) });
    try {
      const lib = await import('decotool/${subpath}');
      await ${use};
    } catch (error) {
      console.log(String(error));
    }`;
  writeFileSync(join(project, 'use.mjs'), script);
  return run(project, process.execPath, 'use.mjs').output;
}

test.each([
  ['sqlite', 'libsql', "new lib.SqliteStore('store.db').prune(0)"],
  ['postgres', 'pg', "new lib.PostgresStore('postgres://127.0.0.1/absent').prune(0)"],
  ['mcp', '@modelcontextprotocol/server', 'lib.serveMcpStdio(tools)'],
  ['mcp', '@modelcontextprotocol/client', "lib.connectMcp({ command: 'true' })"],
  ['code', 'quickjs-wasi', 'lib.codeMode()'],
  ['ai-sdk', 'ai', 'lib.toAiSdkTools(tools)'],
  ['langchain', '@langchain/core', 'lib.toLangChainTools(tools)'],
  ['openai-agents', '@openai/agents', 'lib.toOpenAIAgentsTools(tools)'],
  ['otel', '@opentelemetry/api', 'lib.traceTools()'],
  ['nestjs', '@nestjs/core', 'lib.DecotoolModule.forRoot()'],
  ['temporal', '@temporalio/activity', 'lib.createActivities(agent).decotoolStep({})'],
])('decotool/%s says to install %s', (subpath, peer, use) => {
  expect(failureOf(subpath, use)).toMatch(new RegExp(`^ConfigError: .*npm install .*${peer}`));
});

// Temporal bundles this module for its sandbox, where an import has to be static.
test('decotool/temporal/workflow names the package that it lacks', () => {
  expect(failureOf('temporal/workflow', 'lib')).toContain("'@temporalio/workflow'");
});

test.each([
  'openai',
  'console',
  'testing',
  'vite',
  'register',
  'unplugin',
  'webpack-loader',
  'jest',
])('decotool/%s needs no peer', (subpath) => {
  expect(failureOf(subpath, 'lib')).toBe('');
});

test('decotool mcp says what to install', () => {
  run(project, 'npx', '--no', '--', 'decotool', 'init');
  expect(run(project, 'npx', '--no', '--', 'decotool', 'mcp')).toEqual({
    status: 2,
    output: expect.stringMatching(/^error: .*npm install @modelcontextprotocol\/server/),
  });
});
