import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.js';

export default defineConfig({
  test: { ...base.test, include: ['test/endurance/*.check.ts'], testTimeout: 6 * 3_600_000 },
});
