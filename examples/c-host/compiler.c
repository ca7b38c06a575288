// Local N lives at rbp - 8 * (N + 1), and the operand stack is the machine's.
#include "compiler.h"
#include <err.h>
#include <string.h>
#include <sys/mman.h>

uint8_t memory[4 << 16];
uint32_t stack_pointer = sizeof memory;

static const uint8_t *in;
static struct function *out;
static int labels[LIMIT];

static int leb(int is_signed) {
  int64_t value = 0;
  int shift = 0;
  do value |= (int64_t)(*in & 0x7f) << shift, shift += 7;
  while (*in++ & 0x80);
  return is_signed && in[-1] & 0x40 ? value - (1LL << shift) : value;
}

// The bytes of `text`, then `size` bytes of an operand.
#define EMIT(text, operand, size) emit(text, sizeof text - 1, (int64_t)(operand), size)
static void emit(const char *text, int length, int64_t operand, int size) {
  if (out->size + length + size > LIMIT) errx(1, "the function is too long");
  memcpy(out->code + out->size, text, length);
  memcpy(out->code + out->size + length, &operand, size);
  out->size += length + size;
}
#define PLAIN(text) EMIT(text, 0, 0)
#define JUMP(text, target) EMIT(text, (target) - out->size - (int)sizeof text - 3, 4)

// The machine code that follows belongs to this Wasm offset.
static void mark(int wasm) {
  if (out->offset_count == LIMIT) errx(1, "the function is too long");
  out->offsets[out->offset_count].native = out->size;
  out->offsets[out->offset_count++].wasm = wasm;
}

static void translate(int opcode) {
  switch (opcode) {
  case 0x10: leb(0), JUMP("\x5f\xe8", 0), PLAIN("\x50"); break;                       // call
  case 0x0f: JUMP("\x58\xe9", out->epilogue); break;                                  // return
  case 0x20: EMIT("\xff\xb5", -8 * (leb(0) + 1), 4); break;                           // local.get
  case 0x21: EMIT("\x8f\x85", -8 * (leb(0) + 1), 4); break;                           // local.set
  case 0x22: EMIT("\x8b\x04\x24\x89\x85", -8 * (leb(0) + 1), 4); break;               // local.tee
  case 0x23: leb(0), EMIT("\xa1", &stack_pointer, 8), PLAIN("\x50"); break;           // global.get
  case 0x24: leb(0), EMIT("\x58\xa3", &stack_pointer, 8); break;                      // global.set
  case 0x28: leb(0), EMIT("\x48\xba", memory + leb(0), 8), PLAIN("\x58\x8b\x04\x02\x50"); break; // i32.load
  case 0x36: leb(0), EMIT("\x48\xba", memory + leb(0), 8), PLAIN("\x59\x58\x89\x0c\x02"); break; // i32.store
  case 0x41: EMIT("\xb8", leb(1), 4), PLAIN("\x50"); break;                           // i32.const
  case 0x45: PLAIN("\x59\x31\xc0\x85\xc9\x0f\x94\xc0\x50"); break;                    // i32.eqz
  case 0x48: PLAIN("\x59\x5a\x31\xc0\x39\xca\x0f\x9c\xc0\x50"); break;                // i32.lt_s
  case 0x6a: PLAIN("\x59\x58\x01\xc8\x50"); break;                                    // i32.add
  case 0x6b: PLAIN("\x59\x58\x29\xc8\x50"); break;                                    // i32.sub
  case 0x6c: PLAIN("\x59\x58\x0f\xaf\xc1\x50"); break;                                // i32.mul
  case 0x71: PLAIN("\x59\x58\x21\xc8\x50"); break;                                    // i32.and
  default: errx(1, "opcode 0x%02x is not supported", opcode);
  }
}

// Wasm offsets count from `section`, the code section's payload.
static void pass(const uint8_t *section) {
  in = section, leb(0), leb(0);
  out->size = out->offset_count = 0, out->locals = 1;
  mark(in - section);
  for (int groups = leb(0); groups > 0; groups--, in++) out->locals += leb(0);
  PLAIN("\x55\x48\x89\xe5\x57"); // push rbp; mov rbp, rsp; push rdi
  for (int local = 1; local < out->locals; local++) PLAIN("\x6a\x00");
  out->body = out->size;

  int open[LIMIT], depth = 0, blocks = 0;
  for (;;) {
    mark(in - section);
    int opcode = *in++;
    if (opcode == 0x02) in++, open[depth++] = blocks++;                                  // block
    else if (opcode == 0x0c) JUMP("\xe9", labels[open[depth - 1 - leb(0)]]);             // br
    else if (opcode == 0x0d) JUMP("\x58\x85\xc0\x0f\x85", labels[open[depth - 1 - leb(0)]]); // br_if
    else if (opcode != 0x0b) translate(opcode);
    else if (depth > 0) labels[open[--depth]] = out->size;                               // end
    else break;
  }
  PLAIN("\x58"); // pop rax
  out->epilogue = out->size;
  PLAIN("\xc9\xc3"); // leave; ret
}

void compile(const uint8_t *module, struct function *function) {
  enum { HEADER_SIZE = 8, CODE_SECTION = 10 };
  for (in = module + HEADER_SIZE; *in++ != CODE_SECTION;) {
    int size = leb(0);
    in += size;
  }
  leb(0);
  const uint8_t *section = in;
  out = function;
  out->code = mmap(NULL, LIMIT, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (out->code == MAP_FAILED) err(1, "mmap");
  // The first pass finds where the jumps lead.
  pass(section), pass(section);
  if (mprotect(out->code, LIMIT, PROT_READ | PROT_EXEC)) err(1, "mprotect");
}
