import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      {
        extends: true,
        test: { name: 'interop', include: ['**/*.test.ts'], exclude: ['inspector/**'] },
      },
      {
        extends: true,
        test: {
          name: 'inspector',
          include: ['inspector/*.test.ts'],
          globalSetup: 'inspector/install-once.ts',
        },
      },
    ],
    exclude: ['**/node_modules/**', '**/fixtures/**'],
    // Each file starts services or a browser of its own, and spends much of its time waiting.
    maxWorkers: 2,
    testTimeout: 180_000,
    hookTimeout: 180_000,
    env: {
      OPENAI_AGENTS_DISABLE_TRACING: '1',
      LANGSMITH_TRACING: 'false',
      LANGCHAIN_TRACING_V2: 'false',
    },
  },
});
