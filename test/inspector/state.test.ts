import { expect, test } from 'vitest';
import { ScratchProject } from '../cli/scratch-project.js';
import { DevServer } from './dev-server.js';

const TABLE = `import { State, Tool, Toolset } from 'decotool';
const rows = (length, name) => Array.from({ length }, (_, id) => ({ id: name + id, seen: false }));
class Table { rows = rows(4000, 'old'); note = 'none'; }
@Toolset()
export class Tables {
  @Tool('Insert rows.') insert(count: number, @State() table: Table) {
    table.rows.splice(100, 0, ...rows(count, count + 'th'));
    table.note = 'inserted ' + count;
  }
  @Tool('Mark every row.') mark(@State() table: Table) {
    for (const row of table.rows) row.seen = true;
  }
}`;

test('a large change to a long state hides no other, and marks no line that stayed', async () => {
  const dev = await DevServer.of(
    new ScratchProject({ 'toolsets/tables.ts': TABLE }).start(['dev', '--port', '0']),
  );
  const marked = async (tool: string, args?: object) =>
    (await dev.call(tool, args)).state.excerpts.map((side) =>
      side.filter(({ kind }) => kind === 'changed').map(({ text }) => text.trim()),
    );

  for (const count of [100, 2000]) {
    const [before, after] = await marked('insert', { count });
    expect(before).toEqual([expect.stringContaining('"note"')]);
    expect(after).toContain(`"id": "${count}th0",`);
    expect(after!.at(-1)).toBe(`"note": "inserted ${count}"`);
    expect(after!.length).toBeLessThan(100);
  }
  expect(new Set((await marked('mark'))[1])).toEqual(new Set(['"seen": true']));
});
