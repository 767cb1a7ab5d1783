import { expect, test } from 'vitest';
import { declare, type Declared, lint, object } from './lint-project.js';
import { BIN, CHECKOUT, finish, ScratchProject, startNode } from './scratch-project.js';

const projectOf = (tools: Declared[]) => declare(new ScratchProject(), tools);
const described = (descriptions: string[]) =>
  descriptions.map((description, index) => ({ name: `t${index}`, description }));

const CART = `import { State, Tool, Toolset } from 'decotool';
class Cart { total = 0; }
@Toolset()
export class CartTools {
  @Tool('Give the total price. Call get_carts first.') total(@State() cart: Cart) { return cart.total; }
  @Tool('Show what the customer has chosen.') get_cart(@State() cart: Cart) { return cart; }
}`;

test('the example is clean', async () => {
  const env = { NETSHOP_DATA: new ScratchProject().folder };
  const { status, stdout } = await finish(startNode([BIN, 'lint'], CHECKOUT, env));
  expect(stdout).toMatch(/^Checked \d+ tools: no problems\.\n$/);
  expect(status).toBe(0);
});

test('a finding gives its place and fix, and only errors fail the check', async () => {
  const project = new ScratchProject({ 'toolsets/cart.ts': CART });
  const { status, stdout } = await project.run('lint');
  expect(status).toBe(1);
  expect(stdout).toContain('toolsets/cart.ts:5: error: total [unknown-tool]');
  expect(stdout).toContain('Fix: Write `get_cart`');
  expect(stdout).toContain("Fix: Write @Toolset({ name: 'CartTools' })");
  expect(stdout).toContain('Checked 2 tools: 1 error, 1 warning.');
  expect((await project.run('lint', '--ignore', 'unknown-tool')).status).toBe(0);

  project.write(
    'toolsets/cart.ts',
    CART.replace('get_carts', 'get_cart').replace('()', "({ name: 'Cart' })"),
  );
  expect((await project.run('lint')).stdout).toBe('Checked 2 tools: no problems.\n');
});

test('a missing tool is found however a description points to it', async () => {
  const tools = described([
    'Cancel an order. Use lookup_order to find its id.',
    'Call `inventory` before this.',
    'For refunds, see the refund_desk tool.',
    'Takes an id from searchOrders.',
    'To send it back, use "start_return" instead.',
    'Use get_order or track_parcel for its whereabouts.',
    'Only after verify_identity() has passed.',
    'Run order_lookup first.',
    'Changes an address; get_customer gives the current one.',
    'If it has shipped, use return_order instead.',
    'For a late parcel, use shipping_status instead.',
  ]);
  const parameters = object({ id: { type: 'string', description: 'As returned by list_users.' } });
  const all = [...tools, { name: 'u', parameters }];
  const findings = await lint(projectOf([...all, { name: 'get_order' }]), 'unknown-tool');
  expect(findings.map(({ tool }) => tool)).toEqual(all.map(({ name }) => name));
});

test('a missing tool needs no known verb, and is a warning where the sentence leaves doubt', async () => {
  const tools = described([
    'To extend one, use renew_loan.',
    'To dispute it, use frobnicate_widget.',
    'Takes the token from mint_voucher.',
    'Use waive_fee or quash_fine to clear it.',
    'Sorted by due_soon. Use the result with overdue_books.',
  ]);
  const returns = object({ overdue_books: { type: 'array' }, due_soon: { type: 'boolean' } });
  const findings = await lint(
    projectOf([...tools, { name: 'list_loans', returns }]),
    'unknown-tool',
  );
  expect(findings.map(({ tool, severity }) => `${tool} ${severity}`)).toEqual([
    't0 error',
    't1 warning',
    't2 warning',
    't3 warning',
    't3 warning',
  ]);
});

test('keys that Anthropic refuses, and what is past the limits of a request, are reported', async () => {
  const text = { type: 'string' };
  const long = { enum: Array.from({ length: 300 }, (_, index) => String(index).padEnd(60, 'x')) };
  const project = projectOf([
    { name: 'odata', parameters: object({ $top: text, 'a.b-c': object({ 'ids[]': text }) }) },
    { name: 'picky', parameters: object({ long }) },
    ...described(Array<string>(20).fill('Does a thing.')),
  ]);
  const { stdout } = await project.run('lint');
  expect(stdout).toMatch(/error: odata \[refused-key\]\n.*key `\$top`, `ids\[\]`\./);
  expect(stdout).toMatch(/error: picky \[large-schema\]\n.*15000 characters/);
  expect(stdout).toMatch(/warning: t18 \[not-strict\]\n.*20 strict tools.*1 later tool/);
});

test('a field that nothing marks is a warning in a class that has rules', async () => {
  const source = `import { IsString } from 'class-validator';
    import { Args, Tool, Toolset } from 'decotool';
    class Plain { label!: string; }
    class Signup {
      @IsString() name!: string;
      /** Where it came from. */
      source?: Plain;
      isAdmin?: boolean;
    }
    @Toolset() export class Users {
      @Tool('Add a user.') open(@Args() _args: Signup) {}
      @Tool({ description: 'Add a user.', whitelist: true }) closed(@Args() _args: Signup) {}
    }`;
  const project = new ScratchProject({ 'toolsets/users.ts': source });
  expect(await lint(project, 'undecorated-field')).toMatchObject([
    {
      severity: 'warning',
      tool: 'open',
      message: expect.stringContaining('set `Signup.isAdmin`, which'),
    },
  ]);
});

test("a field whose type can't be seen is named", async () => {
  const source = `
    import { IsArray } from 'class-validator';
    import { Args, Tool, Toolset } from 'decotool';
    class Labels {}
    IsArray()(Labels.prototype, 'names');
    @Toolset() export class Orders {
      @Tool('Label the order.') label(@Args() _labels: Labels) {}
    }`;
  const project = new ScratchProject({ 'toolsets/labels.ts': source });
  expect(await lint(project, 'untyped-field')).toMatchObject([
    { severity: 'warning', tool: 'label', message: expect.stringContaining('`Labels.names`') },
  ]);
});

test("arguments, values, fields and ordinary snake_case words aren't taken for tools", async () => {
  const parameters = object({ search_term: { type: 'string' }, mode: { enum: ['send_later'] } });
  const tools = described([
    'Use search_term to narrow it, and use send_later to wait.',
    'Use snake_case for names, and use ISO_8601 dates.',
    'Returns order_status, created_at and list_price, with start_date in UTC.',
    'Use the `update_policy` field to decide.',
    'Moves it from in_progress to on_hold, e.g. check_failed.',
    'Reads from load_data.csv, or see https://docs.example/get_started.',
    'Uses the iPhone or eBay price. Call "Support" if it fails.',
    'Use next_page_token from the last result. Call get_order first.',
  ]);
  const project = projectOf([...tools, { name: 'get_order', parameters }]);
  expect(await lint(project, 'unknown-tool')).toEqual([]);
});

test("a provider's limit is an error just past it, and not at it", async () => {
  const toolsAt = (over: number): Declared[] => [
    { name: 'wordy', description: '😀'.repeat(1024 + over) },
    {
      name: 'picky',
      parameters: object({ n: { enum: [...Array(1000 + over).keys()] } }, { required: ['n'] }),
    },
    ...described(Array<string>(126 + over).fill('Does a thing.')),
  ];
  expect((await projectOf(toolsAt(0)).run('lint')).status).toBe(0);
  const { stdout } = await projectOf(toolsAt(1)).run('lint');
  expect(stdout.match(/(?<=error: ).*/g)?.sort()).toEqual([
    'picky [large-schema]',
    't126 [too-many-tools]',
    'wordy [long-description]',
  ]);
});

test('thin descriptions and unexplained arguments are warnings, in any language', async () => {
  const text = { type: 'string' };
  const project = projectOf([
    { name: 'get_order', description: 'Gets the order.' },
    { name: 'stub', description: 'TODO: write this later' },
    { name: 'terse', description: 'Helper.' },
    { name: 'japanese', description: '注文の状況を番号で調べて返します。' },
    {
      name: 'weather',
      description: "Give a city's forecast.",
      parameters: object({ city: text, q: text }),
    },
  ]);
  const thin = await lint(project, 'thin-description');
  expect(thin.map(({ tool }) => tool).sort()).toEqual(['get_order', 'stub', 'terse']);
  expect(await lint(project, 'undescribed-argument')).toMatchObject([
    { severity: 'warning', message: 'Nothing tells the model what to put in `q`.' },
  ]);
});

test('similar tools are a warning unless one says when to use the other', async () => {
  const project = projectOf([
    { name: 'find_customer', description: 'Find a customer by name.' },
    { name: 'search_customers', description: 'Search for customers by name or email.' },
    { name: 'get_invoice', description: 'Get an invoice by id.' },
    {
      name: 'fetch_invoice',
      description: 'Get an invoice by id. If it is recent, use get_invoice.',
    },
    { name: 'delete_invoice', description: 'Delete an invoice by id.' },
    { name: 'add', description: 'Add two numbers and return the result.' },
    { name: 'multiply', description: 'Multiply two numbers and return the result.' },
  ]);
  expect(await lint(project, 'similar-tools')).toMatchObject([
    { tool: 'search_customers', message: expect.stringContaining('`find_customer`') },
  ]);
});

test("a schema that strict mode can't express is a warning that names the argument", async () => {
  const labels = { type: 'object', additionalProperties: { type: 'string' } };
  const project = projectOf([{ name: 'tag', parameters: object({ labels }) }, { name: 'plain' }]);
  expect(await lint(project, 'not-strict')).toMatchObject([
    { severity: 'warning', tool: 'tag', message: expect.stringContaining('`labels`') },
  ]);
});

test('a schema that is too large for a model is a warning, unless only its copies are', async () => {
  const fields = (count: number, field: (at: number) => object) =>
    object(Object.fromEntries(Array.from({ length: count }, (_, at) => [`key${at}`, field(at)])));
  const line = (at: number) => ({
    type: 'string',
    description: `Line ${at}. ${'More. '.repeat(30)}`,
  });
  const project = projectOf([
    { name: 'distinct', parameters: fields(100, line) },
    { name: 'repeated', parameters: fields(20, () => fields(20, line)) },
  ]);
  expect(await lint(project, 'large-schema')).toMatchObject([
    { tool: 'distinct', severity: 'warning', message: expect.stringMatching(/6000 tokens/) },
  ]);
});

test('an argument that looks like a credential is a warning, at any depth', async () => {
  const text = { type: 'string' };
  const suspect =
    'token auth apiKey api_key x-api-key APIKey accessToken client_secret password privateKey Authorization secretAccessKey credentials';
  const harmless =
    'author page_token nextPageToken max_tokens token_count tokenizer key sort_key secretary idempotencyToken password_hint';
  const named = (key: string) => ({ name: key, parameters: object({ [key]: text }) });
  const project = projectOf([
    ...`${suspect} ${harmless}`.split(' ').map(named),
    { name: 'nested', parameters: object({ all: { items: object({ token: text }) } }) },
    { name: 'flag', parameters: object({ auth: { type: 'boolean' }, token: { enum: ['ETH'] } }) },
  ]);
  const found = await lint(project, 'credential-argument');
  expect(found.map(({ tool }) => tool).sort()).toEqual([...suspect.split(' '), 'nested'].sort());
  expect(found.find(({ tool }) => tool === 'nested')).toMatchObject({
    severity: 'warning',
    message: expect.stringContaining('`token`'),
  });
});

test('a tool that plainly reads mail or the web is a warning until it names its source', async () => {
  const suspect =
    'read_email getEmails list_inbox search_mail gmail_get_message fetch fetch_url fetchWebPage web_search search_web scrape_site browse get_email_by_id http_get';
  const harmless =
    'send_email get_user_email find_user_by_email get_email_address get_upload_url list_webhooks validate_email fetch_orders mark_email_read';
  const project = projectOf([
    ...`${suspect} ${harmless}`.split(' ').map((name) => ({ name })),
    { name: 'latest', description: 'Read the newest e-mails.' },
    { name: 'one', description: 'Get the body of an e-mail.' },
    { name: 'who', description: 'Search customers by an email address.' },
    { name: 'read_mail', source: 'untrusted' },
  ]);
  const found = await lint(project, 'unmarked-source');
  expect(found.map(({ tool }) => tool).sort()).toEqual(
    [...suspect.split(' '), 'latest', 'one'].sort(),
  );
  expect(found[0]!.fix).toContain("source: 'untrusted'");
});

test('a read that takes a URL is a warning beside a source, until a rule covers that URL', async () => {
  const text = { type: 'string' };
  const read = (name: string, properties: object, more: object = {}) => ({
    name,
    parameters: object(properties),
    effect: 'read',
    ...more,
  });
  const tools = [
    read('named', { imageUrl: text }),
    read('format', { where: { ...text, format: 'uri' } }),
    read('nested', { job: object({ links: { type: 'array', items: text } }) }),
    read('choice', { url: { enum: ['https://shop.example'] }, curl: text }),
    read('ruled', { url: text }, { afterUntrusted: { trusted: ['url'] } }),
    read('other', { url: text, topic: text }, { afterUntrusted: { trusted: ['topic'] } }),
    read('write', { url: text }, { effect: 'write' }),
  ];
  expect(await lint(projectOf(tools), 'data-outlet')).toEqual([]);
  const beside = projectOf([...tools, read('page', { url: text }, { source: 'untrusted' })]);
  const found = await lint(beside, 'data-outlet');
  expect(found.map(({ tool }) => tool).sort()).toEqual([
    'format',
    'named',
    'nested',
    'other',
    'page',
  ]);
});
