// Runs the manual's recording example inside Jest, whose sandbox has globals of its own.
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { chatReply, json, serve } from '../adapters/openai/loopback.js';
import { writeExamples } from '../doc-examples.js';
import { newProject } from './packed.js';

let project: string;

beforeAll(() => {
  project = newProject(['jest@30']);
  writeExamples('docs/jest.md', project);
  writeExamples('docs/testing.md', project);
});

/** Makes one test of a program. CommonJS has no top-level `await`. */
function writeTest(name: string, program: string): void {
  const imports = /^import .*$/gm;
  const body = program.replace(imports, '').replaceAll('export ', '');
  const head = program.match(imports)!.filter((line) => !line.includes("'./"));
  writeFileSync(
    join(project, name),
    `${head.join('\n')}\ntest('it', async () => {${body}}, 60_000);`,
  );
}

function jest(name: string, baseURL: string) {
  const env = { ...process.env, OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: 'not-a-key' };
  const args = ['node_modules/jest/bin/jest.js', name];
  return promisify(execFile)(process.execPath, args, { cwd: project, env });
}

test('the recording example saves no failure to connect, and then records and replays', async () => {
  const read = (name: string) => readFileSync(join(project, name), 'utf8');
  writeTest('time.test.ts', read('clock.ts') + read('replay.ts'));

  const down = await serve(...Array(3).fill((response: { destroy(): void }) => response.destroy()));
  await expect(jest('time.test.ts', down.baseURL)).rejects.toThrow('escalated');
  expect(existsSync(join(project, 'recordings/time.json'))).toBe(false);

  const { baseURL, requests } = await serve(
    chatReply(null, ['a', 'get_time', {}]),
    chatReply('It is noon.'),
  );
  await jest('time.test.ts', baseURL);
  await jest('time.test.ts', baseURL);
  expect(requests).toHaveLength(2);
});

test("the app's own client connects with a long timeout, and an error keeps its reason", async () => {
  writeTest(
    'client.test.ts',
    `import { Agent, ToolManager } from 'decotool';
import { OpenAIModel } from 'decotool/openai';
import { OpenAI } from 'openai';
    const model = new OpenAIModel({ model: 'm', client: new OpenAI(), timeoutMs: 900_000 });
    const agent = new Agent({ tools: await ToolManager.create(), model });
    expect((await agent.run('Hello')).text).toBe('Hi');
    await expect(agent.run('Again')).rejects.toThrow('400 Too odd.');`,
  );
  const { baseURL, requests } = await serve(chatReply('Hi'), json({ detail: 'Too odd.' }, 400));
  await jest('client.test.ts', baseURL);
  expect(requests).toHaveLength(2);
});
