/* Included before the generated C, so that a trap raises its signal in the guest function's own frame. */
#include "wasm-rt.h"

void redwarf_report_trap(int trap);
#define wasm_rt_trap(trap) (redwarf_report_trap(trap), __builtin_trap())
#define inline inline __attribute__((always_inline))

/* For the loads and stores that `flatten.ts` defines. */
#define CELL(name, type) typedef volatile type __attribute__((aligned(1), may_alias)) cell_##name
CELL(u8, uint8_t);
CELL(u16, uint16_t);
CELL(u32, uint32_t);
CELL(u64, uint64_t);
CELL(s8, int8_t);
CELL(s16, int16_t);
CELL(s32, int32_t);
CELL(f32, float);
CELL(f64, double);
