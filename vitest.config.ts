import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

/** Suites with a folder of their own, which need the registry, a database, data or a model. */
const SUITES = ['public', 'package', 'release', 'live', 'local-model'];

/** These need nothing, but start many processes or try every fault. `.ci/run` runs them. */
const SLOW = [
  'test/{adapters/mcp,cli,evals,example,faults,inspector}/**/*.test.ts',
  'test/{docs,exported-types,guide}.test.ts',
  'test/agent/support-example.test.ts',
  'test/code/{bundle,limits}.test.ts',
  'test/loader/{build,bundle,commonjs,hooks,vite}.test.ts',
  'test/loader/{checked-types,checker,shared-types,two-readers,union-members}.test.ts',
  'test/schema/{library-copies,limits}.test.ts',
];

export default defineConfig({
  test: {
    // Tests import the built package, and Node itself loads it, as it does for a user.
    server: { deps: { external: [/\/dist\//] } },
    // Many tests wait on child processes, so even two cores keep two workers busy.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    testTimeout: 120_000,
    hookTimeout: 600_000,
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: [`test/{interop,${SUITES.join(',')}}/**`, '**/fixtures/**', ...SLOW],
        },
      },
      { extends: true, test: { name: 'slow', include: SLOW, exclude: ['**/fixtures/**'] } },
      ...SUITES.map((name) => ({
        extends: true as const,
        test: {
          name,
          include: [`test/${name}/**/*.test.ts`],
          exclude: ['**/fixtures/**'],
          testTimeout: 600_000,
        },
      })),
    ],
  },
});
