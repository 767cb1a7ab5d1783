import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const SLOW_SUITES = ['public', 'package', 'release', 'live', 'local-model'];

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
          exclude: [`test/{interop,${SLOW_SUITES.join(',')}}/**`, '**/fixtures/**'],
        },
      },
      ...SLOW_SUITES.map((name) => ({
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
