// Runs a program that `npm run setup` installed: node scripts/tool.js NAME [arguments]
import { spawnSync } from 'node:child_process';
import { tool } from '../test/support/tools.js';

const [name, ...args] = process.argv.slice(2);
process.exit(spawnSync(tool(name), args, { stdio: 'inherit' }).status ?? 1);
