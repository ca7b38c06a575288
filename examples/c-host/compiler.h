// A toy compiler from WebAssembly to x86-64. It takes the module's first function, which has the type (i32) -> i32
// and calls only itself. It validates nothing, so give it only modules that you trust.
#include <stdint.h>

enum { LIMIT = 4096 };

struct function {
  uint8_t *code;
  int size, locals;
  int body, epilogue; // Native offsets. The locals are in their slots from the first to the second.
  struct { int native, wasm; } offsets[LIMIT];
  int offset_count;
};

extern uint8_t memory[4 << 16];
extern uint32_t stack_pointer; // Global 0.

void compile(const uint8_t *module, struct function *function);
