/** The opcodes that callers tell apart. A prefixed one is `prefix << 16 | number`. */
export const OP = {
  unreachable: 0x00,
  nop: 0x01,
  block: 0x02,
  loop: 0x03,
  if: 0x04,
  else: 0x05,
  try: 0x06,
  catch: 0x07,
  throw: 0x08,
  rethrow: 0x09,
  throwRef: 0x0a,
  end: 0x0b,
  br: 0x0c,
  brIf: 0x0d,
  brTable: 0x0e,
  return: 0x0f,
  call: 0x10,
  callIndirect: 0x11,
  returnCall: 0x12,
  returnCallIndirect: 0x13,
  callRef: 0x14,
  returnCallRef: 0x15,
  delegate: 0x18,
  catchAll: 0x19,
  drop: 0x1a,
  select: 0x1b,
  selectTyped: 0x1c,
  tryTable: 0x1f,
  localGet: 0x20,
  localSet: 0x21,
  localTee: 0x22,
  globalGet: 0x23,
  globalSet: 0x24,
  memorySize: 0x3f,
  memoryGrow: 0x40,
  i32Const: 0x41,
  i64Const: 0x42,
  f32Const: 0x43,
  f64Const: 0x44,
  i32Add: 0x6a,
  i32Sub: 0x6b,
  brOnNull: 0xd5,
  brOnNonNull: 0xd6,
  structNew: 0xfb0000,
  structGet: 0xfb0002,
  arrayNewFixed: 0xfb0008,
  arrayGet: 0xfb000b,
  brOnCast: 0xfb0018,
  brOnCastFail: 0xfb0019,
  tableGrow: 0xfc000f,
  tableSize: 0xfc0010,
} as const;

export const opensBlock = (opcode: number): boolean =>
  (opcode >= OP.block && opcode <= OP.if) || opcode === OP.try || opcode === OP.tryTable;

/** The shapes of what follows an opcode. Zero marks an opcode that does not exist. */
export const IMMEDIATES = {
  none: 1,
  index: 2,
  indexPair: 3,
  signed: 4,
  memory: 5,
  memoryLane: 6,
  bytes4: 7,
  bytes8: 8,
  bytes16: 9,
  blockType: 10,
  labels: 11,
  valueTypes: 12,
  heapType: 13,
  tryTable: 14,
  cast: 15,
} as const;

/**
 * By prefix and shape: `opcodes:effect` items. Opcodes are in hex, singly or in ranges. An effect is the number of
 * operands and then a letter for each result (i32, l for i64, f32, d for f64, v128, ref), or `*` where it depends on
 * the module or on control flow.
 */
const GROUPS: Record<number, Partial<Record<keyof typeof IMMEDIATES, string>>> = {
  0: {
    none: `0,5,a,b,f,19,1b:* 1:0 1a:1 45,50,67-69,a7-ab,bc,c0,c1,d1:1i 46-4f,51-66,6a-78,d3:2i 79-7b,ac-b1,bd,c2-c4:1l
      7c-8a:2l 8b-91,b2-b6,be:1f 92-98:2f 99-9f,b7-bb,bf:1d a0-a6:2d d4:1r`,
    index: '7-9,c,d,10,12,14,15,18,20,22,23,3f,40,d5,d6:* 21,24:1 25:1r 26:2 d2:0r',
    indexPair: '11,13:*',
    signed: '41:0i 42:0l',
    memory: '28,2c-2f:1i 29,30-35:1l 2a:1f 2b:1d 36-3e:2',
    bytes4: '43:0f',
    bytes8: '44:0d',
    blockType: '2-4,6:*',
    labels: 'e:*',
    valueTypes: '1c:*',
    heapType: 'd0:0r',
    tryTable: '1f:*',
  },
  251: {
    none: 'f,1d,1e:1i 1a-1c:1r',
    index: '0,b:* 1:0r 6:2r 7:1r c,d:2i e:3 10:4',
    indexPair: '2,8:* 3,4:1i 5:2 9,a:2r 11:5 12,13:4',
    heapType: '14,15:1i 16,17:1r',
    cast: '18,19:*',
  },
  252: {
    none: '0-3:1i 4-7:1l 13,14:4ll 15,16:2ll',
    index: '9,d:0 b,11:3 f,10:* 12:2',
    indexPair: '8,a,c,e:3',
  },
  253: {
    none: `53,63,64,83,84,a3,a4,c3,c4:1i 52,105-10c,113:3v
      f-14,4d,5e-62,67-6a,74,75,7a,7c-81,87-8a,94,a0,a1,a7-aa,c0,c1,c7-ca,e0,e1,e3,ec,ed,ef,f8-ff,101-104:1v
      e,23-4c,4e-51,65,66,6b-73,76-79,7b,82,85,86,8b-93,95-99,9b-9f,ab-ae,b1,b5-ba,bc-bf,cb-ce,d1,d5-df:2v
      e4-eb,f0-f7,100,10d-112:2v`,
    index: '15,16,18,19,1b:1i 1d:1l 1f:1f 21:1d 17,1a,1c,1e,20,22:2v',
    memory: '0-a,5c,5d:1v b:2',
    memoryLane: '54-57:2v 58-5b:2',
    bytes16: 'c:0v d:2v',
  },
  254: {
    index: '3:0',
    memory: `10,12,13:1i 11,14-16:1l 17-1d:2 1,2,48,4a,4b:3i 49,4c-4e:3l
      0,1e,20,21,25,27,28,2c,2e,2f,33,35,36,3a,3c,3d,41,43,44:2i
      1f,22-24,26,29-2b,2d,30-32,34,37-39,3b,3e-40,42,45-47:2l`,
  },
};

export const FIRST_PREFIX = 0xfb;
export const LAST_PREFIX = 0xfe;
export const OPCODES_PER_PREFIX = 0x200;

/** Where an opcode is in the tables below. */
export function tableIndex(prefix: number, number: number): number {
  return prefix === 0 ? number : (prefix - FIRST_PREFIX + 1) * OPCODES_PER_PREFIX + number;
}

const TABLE_SIZE = tableIndex(LAST_PREFIX + 1, 0);
const LETTERS = 'ilfdvr';

/** What `RESULT` indexes. */
export const RESULT_TYPES = ['i32', 'i64', 'f32', 'f64', 'v128', 'ref'] as const;
export const SHAPE: Uint8Array = new Uint8Array(TABLE_SIZE);
/** -1 where the effect on the stack is not fixed. */
export const OPERAND_COUNT: Int8Array = new Int8Array(TABLE_SIZE);
export const RESULT_COUNT: Uint8Array = new Uint8Array(TABLE_SIZE);
export const RESULT: Uint8Array = new Uint8Array(TABLE_SIZE);

function define(prefix: number, shape: number, item: string): void {
  const [ranges, effect] = item.split(':');
  for (const range of ranges.split(',')) {
    const [first, last = first] = range.split('-').map((digits) => tableIndex(prefix, Number.parseInt(digits, 16)));
    SHAPE.fill(shape, first, last + 1);
    OPERAND_COUNT.fill(effect === '*' ? -1 : Number(effect[0]), first, last + 1);
    RESULT_COUNT.fill(effect.length - 1, first, last + 1);
    if (effect.length > 1) RESULT.fill(LETTERS.indexOf(effect[1]), first, last + 1);
  }
}

for (const [prefix, shapes] of Object.entries(GROUPS)) {
  for (const [shape, items] of Object.entries(shapes)) {
    for (const item of items.split(/\s+/)) define(Number(prefix), IMMEDIATES[shape as keyof typeof IMMEDIATES], item);
  }
}
