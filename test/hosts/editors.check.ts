import { describe, expect, test } from 'vitest';
import { Editor } from '../docs/debug-adapter.js';
import { cliPath, tool } from '../support/index.js';
import { dumpWithNode } from './dump-with-node.js';
import { instrumented, stock, withEngine } from './support.js';

describe.each(['gdb18', 'lldb'])('an editor on %s', (binary) => {
  test.each([
    ['Wasmer', () => ({ engine: 'wasmer' })],
    ['a core dump', () => ({ core: dumpWithNode(instrumented(stock()), 'far') })],
  ])('shows the frames of %s', async (_, configuration) => {
    const editor = new Editor([process.execPath, cliPath, 'dap'], { env: { ...process.env, ...withEngine('wasmer') } });
    try {
      await editor.begin();
      await editor.ask('launch', { program: stock(), debugger: tool(binary), ...configuration() });
      await editor.ask('setFunctionBreakpoints', { breakpoints: [{ name: 'weigh' }] });
      const { frames } = await editor.stopAfter('configurationDone', {});
      expect(frames.slice(0, 5).map(({ name }) => name)).toEqual(['weigh', 'stack', 'stack', 'stack', 'main']);
      expect(await editor.evaluate('crate->weight', 'watch', frames[2].id)).toBe('11');
    } finally {
      await editor.ask('disconnect', {});
      await editor.exited;
    }
  });
});
