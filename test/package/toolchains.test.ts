// Runs one project under each host, and holds the results to the table in docs/toolchains.md.
// TOOLCHAIN_NODES lists the Node programs to run it with, separated as in PATH.
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { CHECKOUT } from './packed.js';
import { HOSTS, installHosts } from './toolchain-hosts.js';

const NODES = process.env.TOOLCHAIN_NODES?.split(delimiter) ?? [process.execPath];
const IN_BUNDLE = "new URL\\('./toolsets', import.meta.url\\)";

/** The table's columns: a setup, the answer that shows its overrides applied, and a refusal's fix. */
const SETUPS = [
  ['decorators', '7 EUR', '@inject|@Param'],
  ['signatures', '7 EUR', '@Tool\\(|@Param|@inject'],
  ['function', '7 EUR', 'decotool/register'],
  ['own-folder', '7 EUR', `@Tool\\(|@Param|@inject|string token|${IN_BUNDLE}`],
  ['source-by-class', '7 EUR', `string token.*decotool/register|${IN_BUNDLE}`],
  ['source-by-token', '1 EUR', `string token|${IN_BUNDLE}`],
] as const;

const QUOTE = {
  name: 'quote',
  description: 'Quote a price.',
  parameters: {
    type: 'object',
    properties: {
      size: { type: 'string', enum: ['small', 'large'], description: 'The size of the box.' },
    },
    required: ['size'],
    additionalProperties: false,
  },
};

const REFUSED = 'VALIDATION_ERROR';

/** The table, by host. Hosts that behave alike share a row. */
const documented = new Map(
  readFileSync(join(CHECKOUT, 'docs/toolchains.md'), 'utf8')
    .split('\n')
    .map((line) =>
      line
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    )
    .filter((row) => row.length === SETUPS.length + 1 && row[1] === 'works')
    .flatMap(([hosts, ...cells]) => hosts!.split('; ').map((host) => [host, cells] as const)),
);

beforeAll(installHosts);

test('the manual lists the hosts that are tested', () => {
  expect([...documented.keys()].sort()).toEqual(Object.keys(HOSTS).sort());
});

describe.each(Object.entries(HOSTS))('%s', (name, host) => {
  beforeAll(() => host.build?.());

  describe.each(host.everyNode ? NODES : NODES.slice(0, 1))('with %s', (node) => {
    test.each(SETUPS.map((setup, column) => [...setup, column] as const))(
      'the setup %s does what the manual says',
      (setup, content, fix, column) => {
        const outcomes: Record<string, unknown> = {
          works: { tools: [{ type: 'function', function: QUOTE }], content },
          error: { refusal: expect.stringMatching(new RegExp(fix, 's')) },
        };
        expect(host.start(node, setup)).toEqual(outcomes[documented.get(name)?.[column] ?? '']);
      },
    );

    // The CLI runs no program of ours that could make these calls.
    test.skipIf(name === 'The CLI')('no rule is lost, and state keeps its key', () => {
      expect(host.start(node, 'rules')).toEqual({
        answers: ['ann false 1', REFUSED, REFUSED, 'sent', REFUSED, REFUSED],
        keepsKey: true,
      });
    });
  });
});
