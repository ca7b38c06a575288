import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.js',
    // By default a machine with two cores would get one worker.
    maxWorkers: '100%',
    // The built code runs as Node loads it.
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 180_000,
    hookTimeout: 300_000,
  },
});
