import { resolve } from 'node:path';
import type { CommandModule } from 'yargs';
import type { ServerSettings } from '../../jit/serve/server.js';
import { type ModuleFlags, moduleFlags } from '../module-flags.js';

async function settingsFor(flags: ModuleFlags): Promise<ServerSettings> {
  const [{ announce, formForAttaching, inheritedSettings }, { fileResolver }, { fileSearch }] = await Promise.all([
    import('../../engines/shared/session-link.js'),
    import('../../system/file-resolver.js'),
    import('../module-input.js'),
  ]);
  const session = inheritedSettings();
  // Where both give a setting, that of `redwarf debug` wins.
  const options = { addresses: formForAttaching(), prefixMap: flags['prefix-map'], strict: flags.strict };
  const search = { ...fileSearch('-', flags), ...session?.search };
  return {
    optionsFor: (path) => ({
      ...options,
      ...session?.options,
      resolve: fileResolver({ ...search, modulePath: path && resolve(path) }),
    }),
    onGreeting({ pid, notify, descriptor }) {
      if (session && pid && notify && descriptor) announce(session, { pid, notify, descriptor });
    },
  };
}

export const serveCommand: CommandModule<object, ModuleFlags> = {
  command: 'serve',
  describe: 'Translate for a JIT in any language, a few functions at a time',
  builder: (yargs) =>
    yargs
      .options({
        'dwo-dir': moduleFlags['dwo-dir'],
        'prefix-map': moduleFlags['prefix-map'],
        strict: moduleFlags.strict,
      })
      .example('$0 serve', 'The command that include/redwarf.h starts. It talks on the standard streams'),
  async handler(argv) {
    const [{ pipeline }, { serve }] = await Promise.all([
      import('node:stream/promises'),
      import('../../jit/serve/server.js'),
    ]);
    await pipeline(serve(process.stdin, await settingsFor(argv)), process.stdout);
  },
};
