import { ByteWriter } from '../../../../writer/bytes.js';

/** What `routines.s` assembles to, so that users need no assembler. A test compares the two. */
export const ROUTINES = {
  logEvent:
    '837f04027532488b152c000000488b0a483b4a0873228b0789018b4710894104488b4708488941088b47308941108b4738894114' +
    '48830218c3',
  globalize:
    '534889fb488b3b488d7308ff5310488b3b488b7308488d5338488d4b08ff5318488b7b20488b7308807b3000480f4536ff53285b' + 'c3',
  trapStub: '48b80000000000000000ffd0ccffe1',
  stopIfDebugged: '488b0d10000000488b05110000008038cc7501c358ffe1',
  resumeCall:
    '4989d031c00fa283f8077216b80700000031c90fa2f6c110740831c031c9990f01ef498b80a80000008038067525486370014883' +
    'c0054983a8a000000008498b88a00000004889014801f0498980a8000000c331f6ff2500000000',
};

/** A routine's code, followed by its 64-bit constants. */
export function routine(name: keyof typeof ROUTINES, ...constants: number[]): Uint8Array {
  const out = new ByteWriter().bytes(Buffer.from(ROUTINES[name], 'hex'));
  for (const constant of constants) out.u64(constant);
  return out.view();
}

export function trapStub(stopIfDebugged: number): Uint8Array {
  const code = Buffer.from(ROUTINES.trapStub, 'hex');
  code.writeUIntLE(stopIfDebugged, 2, 6);
  return code;
}
