import { existsSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { BANK } from './bank.js';
import { finish, type Run, ScratchProject } from './scratch-project.js';

// Each test starts many processes, which takes a while on a busy machine.
vi.setConfig({ testTimeout: 300_000 });

const idIn = ({ stderr }: Run) => /decotool approvals approve (\S+)/.exec(stderr)![1]!;

test('a preview is shown as text, and one that changes needs a new approval', async () => {
  const project = new ScratchProject({ ...BANK, 'payee.txt': '\u001b[2J\u202eA\u200b' });
  const asked = await project.run('call', 'pay', '{"cents": 5000}');
  const preview = String.raw`preview: {"to":"\u001b[2J\u202eA\u200b"}`;
  expect(asked.stderr).toContain(`${preview}\nover budget`);
  expect((await project.run('approvals')).stdout.replace(/ +/g, ' ')).toContain(
    `pay {"cents":5000}\n ${preview}\n over budget`,
  );

  project.write('payee.txt', 'Bob');
  const again = await project.run('approvals', 'approve', idIn(asked));
  expect(again).toMatchObject({ status: 1, stderr: expect.stringContaining('{"to":"Bob"}') });
  expect(existsSync(project.path('effects.log'))).toBe(false);
  expect((await project.run('approvals', 'approve', idIn(again))).status).toBe(0);
  expect(project.read('effects.log')).toBe('5000 to Bob\n');
});

test('an edit that is refused leaves the request pending, and a good one runs', async () => {
  const project = new ScratchProject(BANK);
  const id = idIn(await project.run('call', 'pay', '{"cents": 900}'));
  const edit = (args: string) => project.run('approvals', 'approve', id, '--args', args);
  const refused = (status: number, words: string) => ({
    status,
    stderr: expect.stringContaining(words),
  });
  expect(await edit('{"cents": ')).toMatchObject(refused(1, 'still pending'));
  expect(await edit('{"cents": 9007199254740993}')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('held exactly'),
  });
  expect(await edit('{"cents": 0}')).toMatchObject(refused(1, 'still pending'));
  expect((await edit('{"cents": 300}')).status).toBe(0);
  expect(await edit('{"cents": 400}')).toMatchObject(refused(2, 'already approved'));
  expect(project.read('effects.log')).toBe('300 to Ann\n');
});

test('the chat shows the preview, and asks again until an edit is accepted', async () => {
  const project = new ScratchProject(BANK);
  const lines = ['Pay Ann', 'e {cents}', 'e {"cents": 0}', 'e {"cents": 300}'];
  const { status, stdout, stderr } = await finish(project.start(['chat']), lines.join('\n'));
  expect(stderr).toMatch(/preview: \{\s+"to": "Ann"[^]*INVALID_JSON[^]*TOO_LITTLE[^]*✓ pay/);
  expect([status, stdout]).toEqual([0, expect.stringContaining('{"cents":300}')]);
  expect(project.read('effects.log')).toBe('300 to Ann\n');
});

test('reconcile settles the outcomes that their tool can find, and counts the rest', async () => {
  const project = new ScratchProject({ ...BANK, 'bank.txt': '7' });
  const wire = (cents: number) => project.run('call', 'wire', JSON.stringify({ cents }));
  await Promise.all([7, 8].map(wire));
  expect((await project.run('outcomes', 'reconcile', '--user', 'u1')).status).toBe(2);
  expect((await project.run('outcomes', 'reconcile')).stdout).toBe(
    '1 happened, 0 freed, 1 still unknown.\n',
  );
  expect((await wire(7)).stdout).toBe('Wired.\n');
});
