import { DW_OP } from '../../src/read/dwarf/constants.js';
import type { Addressing } from './addressing.js';
import { MODULE_QUERY } from './protocol.js';

/** The guest form, for locations that start from the address of the module's record in place of the memory's base. */
export const throughRecord = <Form extends Addressing>(guest: Form): Form => ({
  ...guest,
  writeDisplacement: (out) => out.u8(DW_OP.const8u).u64(MODULE_QUERY).u8(DW_OP.or).u8(DW_OP.deref),
});
