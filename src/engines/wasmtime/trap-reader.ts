// The debuggers' scripts run this at a trap: node trap-reader.js MODULE ARTIFACT OFFSET SIGNAL. A table of every
// site, made beforehand, would delay each launch.
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { describeTrap } from './trap-sites.js';

const [modulePath, artifactPath, offset, signal] = process.argv.slice(2);
const stop = { offset: Number(offset), isBreak: Number(signal) === constants.signals.SIGTRAP };
console.log(JSON.stringify(describeTrap(readFileSync(modulePath), readFileSync(artifactPath), stop) ?? null));
