import { State, Tool, ToolManager, Toolset } from 'decotool';
import { inject } from 'tsyringe';
import { expect, test } from 'vitest';
import { discover, toolset } from '../loader/project.js';
import { dataOf } from '../manager/kit.js';

@Toolset()
class Base {
  constructor(@inject('Db') readonly db: string) {}

  @Tool('Gives the database.')
  show() {
    return this.db;
  }
}

/** A subclass with exactly this text, which no compiler has tidied. */
function subclass(body: string): object {
  // oxlint-disable-next-line no-implied-eval -- the text is the subject of the test
  return new Function('Base', `return class extends Base { ${body} }`)(Base);
}

test.each([
  '/* the constructor (see above) */',
  "help = 'Call the constructor (new Foo) first';",
  'help() { return `${1} constructor(` }',
  'pattern = /constructor(s)?[{]/;',
  'make() { return class { constructor() {} } }',
  'static constructor() {}',
  'copy = () => new this.constructor();',
  'constructor(...args) { super(...args); }',
])('a subclass gets its dependencies with: %s', async (body) => {
  const providers = [{ token: 'Db', useValue: 'injected' }];
  const tools = await ToolManager.create({ toolsets: [subclass(body)], providers });
  expect(dataOf(await tools.call('show'))).toBe('injected');
});

test.each([
  "constructor() { super('own'); } // not super(...args)\n",
  "'constructor' /* quoted */ () { super('own'); }",
  "constructor() { super('own'); } inner = class extends Base { constructor(...a) { super(...a) } }",
])("a subclass needs none of its parent's with: %s", async (body) => {
  const tools = await ToolManager.create({ toolsets: [subclass(body)] });
  expect(dataOf(await tools.call('show'))).toBe('own');
});

test('a state class may mention private members in its text', async () => {
  class Notes {
    hint = 'Write this.#count, not __classPrivateFieldGet';
  }
  @Toolset()
  class Tools {
    @Tool('Gives the hint.')
    hint(@State() notes: Notes) {
      return notes.hint;
    }
  }
  expect((await (await ToolManager.create({ toolsets: [Tools] })).call('hint')).success).toBe(true);
});

test("JavaScript that only quotes a compiler's output is still compiled", async () => {
  const text = 'const sample = `\n//# sourceMappingURL=a.map\n__decorate([`; // __decorate([\n';
  const tools = await discover({ 'toolsets/a.js': toolset('/** Works. */ @Tool() a() {}', text) });
  expect(tools.listTools()[0]?.function.description).toBe('Works.');
});
