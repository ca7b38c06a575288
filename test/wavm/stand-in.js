#!/usr/bin/env node
// Takes the place of `wavm compile --format=unoptimized-llvmir MODULE IR`.
import { writeFileSync } from 'node:fs';
import { emitIr } from './emit-ir.js';

const [module, ir] = process.argv.slice(-2);
writeFileSync(ir, emitIr(module));
