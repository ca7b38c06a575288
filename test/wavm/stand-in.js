#!/usr/bin/env node
// Takes the place of `wavm compile --format=unoptimized-llvmir MODULE IR`.
import { writeFileSync } from 'node:fs';
import { emitIr } from './emit-ir.js';

const [module, ir] = process.argv.slice(-2);
// WAVM's own LLVM is newer than the one that the tests have.
const newerSyntax = 'declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg)\n';
writeFileSync(ir, emitIr(module) + newerSyntax);
