// Runs each scenario in a process of its own, and prints Markdown tables.
// Usage: npm run bench -- [calls] [guarantees] [listing] [stores] [roundTrips] [jobs] [scripts] [worker] [audit] [startUp] [checker] [search] [untrusted] [--chart]
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { drawChart } from './chart.js';
import { withPostgres } from './postgres.js';

const CONTENDERS = {
  decotool: '**decotool**',
  zod: 'A bare switch with Zod (no timeout)',
  'class-validator': '`plainToInstance` and `validateSync`',
  'class-validator-crowded': 'The same, with 1,000 classes',
  'openai-agents': 'OpenAI Agents',
  'ai-sdk': 'Vercel AI SDK, 50 calls a step',
  langgraph: 'LangGraph `ToolNode`, 50 calls a step',
};
const DECLARATIONS = {
  classes: 'decotool with argument classes',
  decorators: 'Of that, declaring the classes',
  'json-schema': 'decotool with JSON Schemas',
  'ai-sdk': 'Vercel AI SDK with Zod',
};
const WORKLOADS = ['flat', 'nested', 'invalid'];
const env = {
  ...process.env,
  OPENAI_AGENTS_DISABLE_TRACING: '1',
  LANGSMITH_TRACING: 'false',
  LANGCHAIN_TRACING_V2: 'false',
};

function scenario(file, ...args) {
  const flags = file.endsWith('.ts') ? ['--expose-gc', '--import', 'decotool/register'] : [];
  return JSON.parse(
    execFileSync(process.execPath, [...flags, `scenarios/${file}`, ...args], {
      env,
      encoding: 'utf8',
    }),
  );
}

/** Runs the tasks in turn, several times over, and gives each one's median run. */
function medianRuns(times, score, ...tasks) {
  const rounds = Array.from({ length: times }, () => tasks.map((task) => task()));
  return tasks.map(
    (_, index) =>
      rounds.map((round) => round[index]).sort((a, b) => score(a) - score(b))[times >> 1],
  );
}

const show = (value) =>
  value.toLocaleString('en', { maximumSignificantDigits: value < 100 ? 3 : 4 });

const versus = (a, b, unit) => `${show(a / b)}× (${show(a)} ${unit} against ${show(b)} ${unit})`;

function table(head, rows) {
  console.log();
  for (const row of [head, head.map(() => '---'), ...rows]) console.log(`| ${row.join(' | ')} |`);
}

function calls() {
  const rows = Object.entries(CONTENDERS).map(([name, label]) => ({
    label,
    runs: medianRuns(
      3,
      (run) => run.ratio,
      ...WORKLOADS.map((workload) => () => scenario('calls.ts', name, workload)),
    ),
  }));
  table(
    ['Ratio to the floor', 'Flat', 'Nested', 'Invalid'],
    [
      ...rows.map(({ label, runs }) => [label, ...runs.map(({ ratio }) => show(ratio))]),
      ['The floor itself', ...rows[0].runs.map(({ floorUs }) => `${show(floorUs)} µs`)],
    ],
  );
  if (process.argv.includes('--chart'))
    writeFileSync('../docs/images/performance.svg', drawChart(WORKLOADS, rows));
}

function guarantees() {
  const [state] = medianRuns(
    3,
    (run) => run.us[0] / run.floorUs,
    () => scenario('state.ts'),
  );
  const [crowded] = medianRuns(
    3,
    (run) => run.after / run.before,
    () => scenario('crowded.ts'),
  );
  const agent = medianRuns(
    3,
    (run) => run.us,
    ...['decotool', 'ai-sdk'].map((name) => () => scenario('agent.ts', name)),
  );
  const growth = scenario('growth.ts');
  const conversation = scenario('conversation.ts');
  const heap = scenario('heap.ts');
  const streams = scenario('streams.ts');
  const budget = scenario('budget.ts');
  const required = ['reflect-metadata', 'class-validator', 'class-transformer', 'tsyringe'];
  const imports = medianRuns(
    15,
    (run) => run.ms,
    () => scenario('import.js', ...required, 'decotool'),
    () => scenario('import.js', ...required),
  );
  table(
    ['Measure', 'Result'],
    [
      ['The flat call with 1 KB of state, to the floor', versus(state.us[0], state.floorUs, 'µs')],
      ['With 10 KB and 100 KB', `${show(state.us[1])} µs and ${show(state.us[2])} µs`],
      [
        'A call with 1,000 more classes, to one without',
        `${show(crowded.after / crowded.before)}×`,
      ],
      [
        'A budgeted call with 100,000 earlier calls in its window, to 100',
        versus(budget[1], budget[0], 'µs'),
      ],
      ['A ten-step run, to the AI SDK', versus(agent[0].us, agent[1].us, 'µs')],
      ['A step of 200 calls, to one of 20', versus(growth.batchUs[1], growth.batchUs[0], 'µs')],
      ['Turn 200 of a conversation, to turn 20', versus(growth.turnUs[1], growth.turnUs[0], 'µs')],
      [
        'Turn 1,000 on SQLite, to turn 100, with requests of one size',
        versus(conversation.turnUs[1], conversation.turnUs[0], 'µs'),
      ],
      [
        'What a long conversation sends that repeats the start of the request before',
        `${show(conversation.cached * 100)}%`,
      ],
      [
        'Importing decotool and its required packages, to those alone',
        versus(imports[0].ms, imports[1].ms, 'ms'),
      ],
      ...Object.entries(streams).map(([kind, [short, long]]) => [
        `A piece of streamed ${kind} among 40,000, to one among 4,000`,
        versus(long, short, 'µs'),
      ]),
      [
        'The heap after 50,000 and 1,000,000 calls on one session',
        `${show(heap.earlyMb)} MB and ${show(heap.lateMb)} MB`,
      ],
    ],
  );
}

function listing() {
  const runs = medianRuns(
    9,
    (run) => run.firstMs,
    ...Object.keys(DECLARATIONS).map((name) => () => scenario('listing.ts', name)),
  );
  const peer = runs.at(-1);
  table(
    ['1,000 tools', 'Cold process', 'Warm process', 'Listing again'],
    Object.entries(DECLARATIONS).map(([name, label], index) => [
      label,
      ...['firstMs', 'warmMs'].map(
        (key) => `${show(runs[index][key])} ms (${(runs[index][key] / peer[key]).toFixed(2)}×)`,
      ),
      name === 'decorators' ? '' : `${show(runs[index].againMs)} ms`,
    ]),
  );
}

function stores() {
  const rowsOf = (name, runs) =>
    runs.map((run) => [
      name,
      ...[run.active, run.stored].map((count) => count.toLocaleString('en')),
      show(Math.round(run.perSecond)),
      `${show(run.toOneSession)}×`,
      ...[run.medianMs, run.p99Ms].map(show),
    ]);
  table(
    [
      'Store',
      'Active sessions',
      'Stored sessions',
      'Calls a second',
      'To one session',
      'Median, ms',
      '99th percentile, ms',
    ],
    [
      ...rowsOf('SQLite', scenario('stores.ts')),
      ...rowsOf('Postgres', withPostgres((url) => scenario('stores.ts', url)) ?? []),
    ],
  );
}

function roundTrips() {
  const approvals = (store, ...url) => {
    const [few, many] = scenario('approvals.ts', ...url);
    return [`Asking for an approval with 1,000 pending, to 100, ${store}`, versus(many, few, 'ms')];
  };
  const onPostgres = (url) => {
    const { state, stateFloor, once, onceFloor, ...saves } = scenario('round-trips.ts', url);
    const hot = scenario('hot-session.ts', url);
    const beside = (call, floor) =>
      `${versus(call.ms, floor.ms, 'ms')}, in ${show(call.roundTrips)} round trip${call.roundTrips < 1.5 ? '' : 's'}`;
    return [
      ['A call with 1 KB of state, to a `SELECT` and an `UPDATE`', beside(state, stateFloor)],
      ['A `once` call, to an `INSERT` and an `UPDATE`', beside(once, onceFloor)],
      ['Saving one record under a held lock, to an `INSERT`', beside(saves.saveOne, saves.insert)],
      ['The same with two records', beside(saves.saveTwo, saves.insert)],
      ['One session on three replicas, to one replica', versus(hot.three, hot.one, 'calls/s')],
      approvals('on Postgres', url),
    ];
  };
  table(['Measure', 'Result'], [...(withPostgres(onPostgres) ?? []), approvals('in memory')]);
}

function jobs() {
  const lengths = (store, ...url) => {
    const { inTurn, atOnce } = scenario('long-jobs.ts', ...url);
    const row = (label, { first, replay }) => [
      `${store}, ${label}`,
      ...[first, replay].map(([short, long]) => versus(long, short, 'ms')),
    ];
    return [row('one after another', inTurn), row('all at once', atOnce)];
  };
  const onPostgres = (url) => {
    const { insert, write, read, dbos } = scenario('steps.ts', url);
    table(
      ['One step on Postgres', 'To an `INSERT`'],
      [
        ['A `write` step, which runs at most once', versus(write, insert, 'ms')],
        ['A `read` step, which runs again after a crash', versus(read, insert, 'ms')],
        ["DBOS Transact's step, which runs again after a crash", versus(dbos, insert, 'ms')],
      ],
    );
    return lengths('Postgres', url);
  };
  table(
    ['1,000 steps, to 100', 'The first pass', 'A replay'],
    [...(withPostgres(onPostgres) ?? []), ...lengths('In memory')],
  );
}

function scripts() {
  const { emptyMs, callUs, first, replay } = scenario('scripts.ts');
  table(
    ['Code mode', 'Result'],
    [
      ['A warm empty script, to `run`', versus(...emptyMs, 'ms')],
      ['A call of a `read` tool from a script, to `run`', versus(callUs.read, callUs.peer, 'µs')],
      ['The same with a `write` tool', versus(callUs.write, callUs.peer, 'µs')],
      ['A script of 1,000 calls, to one of 100', versus(first[1], first[0], 'ms')],
      ['The same in a replay', versus(replay[1], replay[0], 'ms')],
    ],
  );
  const { calls: made, ...ways } = scenario('script-tokens.ts');
  const labels = { inTurn: 'One call a turn', together: 'Parallel calls', script: 'One script' };
  table(
    [
      `A task of ${made} calls`,
      'Turns',
      'Input tokens',
      'Output tokens',
      'Tokens left in the history',
    ],
    Object.entries(ways).map(([way, { turns, input, output, lastContext }]) => [
      labels[way],
      ...[turns, input, output, lastContext].map((count) => count.toLocaleString('en')),
    ]),
  );
}

function worker() {
  const onPostgres = withPostgres((url) => scenario('worker.ts', url));
  const runs = { SQLite: scenario('worker.ts'), ...(onPostgres && { Postgres: onPostgres }) };
  const [few, many] = runs.SQLite.sleeping.map((count) => count.toLocaleString('en'));
  const row = (label, cell) => [label, ...Object.values(runs).map(cell)];
  table(
    ['A worker', ...Object.keys(runs)],
    [
      row(`A search beside ${many} sleeping jobs, to one beside ${few}`, ({ searchMs }) =>
        versus(searchMs[1], searchMs[0], 'ms'),
      ),
      row('The same after a vacuum', ({ searchMs }) =>
        searchMs[2] ? versus(searchMs[2], searchMs[0], 'ms') : '',
      ),
      row('From the end of a sleep to the next step: the median, and the longest', ({ lateMs }) =>
        lateMs.map((ms) => `${show(ms)} ms`).join(' and '),
      ),
      row('Store operations a second, while idle', ({ idlePerSecond }) => show(idlePerSecond)),
      row('Two workers, to one', ({ one, two }) => versus(two.perSecond, one.perSecond, 'jobs/s')),
      row('The store operations that a job takes, with two workers, to one', ({ one, two }) =>
        versus(two.operations, one.operations, 'operations'),
      ),
    ],
  );
}

function audit() {
  const onPostgres = withPostgres((url) => scenario('audit.ts', url));
  const runs = { SQLite: scenario('audit.ts'), ...(onPostgres && { Postgres: onPostgres }) };
  const [few, many] = runs.SQLite.entries.map((count) => count.toLocaleString('en'));
  const row = (label, cell) => [label, ...Object.values(runs).map(cell)];
  table(
    [`Beside ${many} entries, to ${few}`, ...Object.keys(runs)],
    Object.keys(runs.SQLite.listings).map((label) =>
      row(label, ({ listings }) => versus(listings[label][1], listings[label][0], 'ms')),
    ),
  );
  const cost = ({ ms, operations: [off, on] }) =>
    `${show(ms[1])} ms against ${show(ms[0])} ms, in ${on} round trips against ${off}`;
  table(
    ['With the audit log, to without', ...Object.keys(runs)],
    [
      row('A `once` call', ({ once }) => cost(once)),
      row('A plain write', ({ plain }) => cost(plain)),
    ],
  );
}

function startUp() {
  const { cached, built } = scenario('start-up.js');
  const row = (label, key) => [
    label,
    `${show(cached[key])} ms`,
    `${show(built[key])} ms`,
    `${show(cached[key] / built[key])}×`,
  ];
  table(
    ['Starting with 500 toolset files', 'Cached source', 'Built output', 'Ratio'],
    [row('Elapsed', 'ms'), row('CPU, on all threads', 'cpuMs')],
  );
}

function checker() {
  const cases = ['own-type', 'stripe-type'].flatMap((toolset) => [
    () => scenario('checker.js', toolset, 'cold'),
    () => scenario('checker.js', toolset, 'cached'),
  ]);
  const cells = medianRuns(5, (run) => run.ms, ...cases).map(
    ({ ms, started }) => `${show(ms)} ms${started ? ', with the checker' : ''}`,
  );
  table(
    ['Loading one toolset', 'Cold', 'Cached'],
    [
      ['With a type of its own', ...cells.slice(0, 2)],
      ['With `Stripe.CustomerCreateParams`', ...cells.slice(2)],
    ],
  );
}

function search() {
  const { firstMs, ms, bytes } = scenario('search.ts');
  table(
    ['Among 5,000 tools', 'Result'],
    [
      ['The first search, which makes the index', `${show(firstMs)} ms`],
      ['A later search', `${show(ms[0])} ms`],
      [
        'The error for an unknown name, listed and deferred',
        `${show(ms[1])} ms and ${show(ms[2])} ms`,
      ],
      [
        'The list, whole and deferred',
        `${show(bytes[0] / 1000)} KB and ${show(bytes[1] / 1000)} KB`,
      ],
    ],
  );
}

function untrusted() {
  const { operations, us } = scenario('untrusted.ts');
  const row = (label, key) => [label, `${show(us[key])} µs`, show(operations[key])];
  table(
    ['One call, in memory', 'CPU', 'Store reads'],
    [
      row('A write, on a manager with no guard', 'noGuard'),
      row('A read, with the guard', 'read'),
      row('A write, in a session that has no mark', 'unmarked'),
      row('A refused write in a marked session, after 10 messages', 'refusedShort'),
      row('The same after 1,000', 'refusedLong'),
      row("A write that the user's latest message vouches for, after 10 messages", 'vouchedShort'),
      row('The same after 1,000', 'vouchedLong'),
      row('The same after 10, with 1,000 replies and results between them', 'vouchedBusy'),
    ],
  );
}

const sections = {
  calls,
  guarantees,
  listing,
  stores,
  roundTrips,
  jobs,
  scripts,
  worker,
  audit,
  startUp,
  checker,
  search,
  untrusted,
};
const chosen = process.argv.slice(2).filter((word) => word in sections);
console.log(`Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0].model}`);
for (const name of chosen.length > 0 ? chosen : Object.keys(sections)) sections[name]();
