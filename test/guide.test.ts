// The guide's chapters share one folder, and each replaces files that earlier ones wrote.
import { once } from 'node:events';
import { beforeAll, expect, test } from 'vitest';
import { PAGES, readExamples } from './doc-examples.js';
import { DocProject } from './doc-project.js';
import { freePort } from './interop/stores/free-port.js';

const chapters = PAGES.filter((page) => /^docs\/guide\/\d/.test(page)).toSorted();
let project: DocProject;
beforeAll(() => void (project = new DocProject()));

test.for(chapters)('a reader who follows %s sees what it says', async (chapter) => {
  const examples = readExamples(chapter);
  expect(examples.some(({ run }) => run)).toBe(true);
  for (const example of examples) {
    if (example.title) project.write(example.title, example.code);
    if (example.run) await project.run(example);
  }
  await project.checkTypes(examples);
});

test("the last chapter's server asks staff, and tells the customer once they approve", async () => {
  const port = await freePort();
  const server = project.start('main.ts', { PORT: String(port) });
  let printed = '';
  server.stdout.on('data', (text) => (printed += text));
  const sees = (text: string) => expect.poll(() => printed, { timeout: 60_000 }).toContain(text);
  await sees('Listening.');

  const url = `http://127.0.0.1:${port}`;
  const reply = await fetch(url, { method: 'POST', body: 'Please refund the mixer.' });
  expect(await reply.text()).toBe('Our finance team is looking at it.');
  expect((await fetch(`${url}/staff`)).headers.get('content-type')).toContain('text/html');

  const decotool = (command: string) => `npx decotool approvals ${command} --as fay --role finance`;
  const id = `$(${decotool('--json')} | node -p 'JSON.parse(fs.readFileSync(0))[0].id')`;
  await project.run({ language: 'sh', run: true, code: decotool(`approve ${id}`) });
  await sees('E-mail to bob: Your mixer is refunded.');

  server.kill('SIGTERM');
  expect(await once(server, 'exit')).toEqual([0, null]);
});
