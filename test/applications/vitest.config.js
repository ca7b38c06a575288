import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  test: { ...base.test, include: ['test/applications/*.check.ts'], testTimeout: 600_000 },
});
