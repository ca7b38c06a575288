// Writes a large preview, and tells the thread that started this one where it is.
import { parentPort, workerData } from 'node:worker_threads';
import { WasmModule } from '../read/wasm/module.js';
import { ConsultedFiles } from '../system/consulted-files.js';
import { fileResolver } from '../system/file-resolver.js';
import { Preview, type PreviewTask } from './preview.js';

const { modules, options, arch, folder, position, key, search }: PreviewTask = workerData;
const files = new ConsultedFiles(fileResolver(search));
const opened = modules.map(({ bytes, fileOffset }) => new WasmModule(bytes, fileOffset));
const known = { files, key, search, names: [] };
parentPort?.postMessage(
  await new Preview(opened, { ...options, resolve: files.resolve }, arch, folder, known, position).images(),
);
