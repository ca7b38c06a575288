// `--engine browser`: the request's path is the folder of a web application.
import { realpathSync } from 'node:fs';
import type { Launcher } from '../../../engine.js';
import { Bridge } from './bridge.js';
import { PageModules } from './modules.js';
import { Pages } from './pages.js';

export const launch: Launcher = async (request) => {
  const root = realpathSync(request.modulePath);
  const [modules, pages] = [new PageModules(request), new Pages()];
  modules.readFolder(root);
  const address = await new Bridge(root, modules, pages).listen();
  console.error(`redwarf: open ${address}`);
  return {
    program: '',
    args: [],
    commands: { gdb: ['set sysroot'] },
    machine: { images: modules.images, start: async (run) => pages.start(run) },
  };
};
