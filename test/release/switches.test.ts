// A rolling upgrade: a replica of the release keeps house while a tool is switched off.
import { expect, test } from 'vitest';
import { codeOf, tool } from '../manager/kit.js';
import { useDatabases } from './databases.js';
import { released, today } from './release.js';

const DATABASES = useDatabases();

test.for(Object.keys(DATABASES))(
  'on %s, the release neither erases nor lists a switch',
  async (kind) => {
    const open = await DATABASES[kind]!();
    const start = () =>
      today.ToolManager.create({ tools: [tool('pay', () => 1)], store: open(today) });
    await (await start()).disable('pay');

    const old = await released.ToolManager.create({ store: open(released) });
    expect(await old.unknownOutcomes()).toEqual([]);
    await old.deleteSession({});
    await old.prune({ olderThanMs: 0 });

    expect(codeOf(await (await start()).call('pay'))).toBe('TOOL_DISABLED');
  },
);
