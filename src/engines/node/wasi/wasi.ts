import * as shared from '../../shared/wasi/wasi.js';
import { linux } from '../host/linux.js';

export type WasiProcess = shared.WasiProcess;
export const startProcess = shared.startProcess.bind(undefined, linux);
export const wasiFunctions = shared.wasiFunctions.bind(undefined, linux);
