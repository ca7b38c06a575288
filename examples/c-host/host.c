// host MODULE N: compiles the module's function, shows it to debuggers through redwarf, and calls it with N.
#define _GNU_SOURCE
#include "compiler.h"
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void write_map(FILE *map, const struct function *f) {
  fprintf(map, "{\"version\": 1, \"arch\": \"x86_64\",\n");
  fprintf(map, " \"memories\": [{\"base\": {\"constant\": \"%p\"}}],\n", memory);
  fprintf(map, " \"globals\": [{\"index\": 0, \"at\": {\"load\": {\"constant\": \"%p\"}}}],\n", &stack_pointer);
  fprintf(map, " \"functions\": [{\"index\": 0, \"address\": \"%p\", \"size\": %d,\n", f->code, f->size);

  // Lines.
  fprintf(map, "  \"offsets\": [");
  for (int i = 0; i < f->offset_count; i++)
    fprintf(map, "%s[%d, %d]", i ? ", " : "", f->offsets[i].native, f->offsets[i].wasm);

  // Variables. The parameter arrives in rdi, and the slots last until `leave` has run.
  int ret = f->epilogue + 1;
  fprintf(map, "],\n  \"values\": [{\"local\": 0, \"to\": %d, \"at\": {\"register\": \"rdi\"}}", f->body);
  for (int i = 0; i < f->locals; i++) {
    fprintf(map, ",\n   {\"local\": %d, \"from\": %d, \"to\": %d, ", i, f->body, ret);
    fprintf(map, "\"at\": {\"load\": {\"register\": \"rbp\"}, \"offset\": %d}}", -8 * (i + 1));
  }

  // Unwinding: at entry, after `push rbp`, after `mov rbp, rsp`, and after `leave`.
  fprintf(map, "],\n  \"frame\": [{\"from\": 0, \"cfa\": {\"register\": \"rsp\", \"offset\": 8}},\n");
  fprintf(map, "   {\"from\": 1, \"cfa\": {\"register\": \"rsp\", \"offset\": 16}, \"saved\": {\"rbp\": -16}},\n");
  fprintf(map, "   {\"from\": 4, \"cfa\": {\"register\": \"rbp\", \"offset\": 16}, \"saved\": {\"rbp\": -16}},\n");
  fprintf(map, "   {\"from\": %d, \"cfa\": {\"register\": \"rsp\", \"offset\": 8}}]}]}\n", ret);
}

static char *read_all(FILE *file, size_t *size) {
  char *bytes;
  FILE *copy = open_memstream(&bytes, size);
  for (int byte; (byte = getc(file)) != EOF;) putc(byte, copy);
  fclose(copy), fclose(file);
  return bytes;
}

// redwarf reads the whole map before it writes anything, so one thread can serve both pipes.
static char *transform(char *module_path, const struct function *function, size_t *size) {
  char *args[] = {"redwarf", "transform", module_path, "--map", "-", "-o", "-", NULL};
  int map[2], image[2], status;
  if (pipe2(map, O_CLOEXEC) || pipe2(image, O_CLOEXEC)) err(1, "pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, map[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, image[1], STDOUT_FILENO);
  pid_t child;
  if (posix_spawnp(&child, args[0], &actions, NULL, args, environ)) errx(1, "redwarf is not on PATH");
  close(map[0]), close(image[1]);

  FILE *to_child = fdopen(map[1], "w");
  write_map(to_child, function);
  fclose(to_child);
  char *elf = read_all(fdopen(image[0], "r"), size);
  if (waitpid(child, &status, 0) < 0 || status != 0) errx(1, "redwarf failed");
  return elf;
}

// GDB's JIT interface, which LLDB has too. Debuggers find these two symbols by name, and stop in the function.
struct jit_entry {
  struct jit_entry *next, *previous;
  const char *image;
  size_t size;
};
struct {
  uint32_t version, action;
  struct jit_entry *relevant, *first;
} __jit_debug_descriptor = {.version = 1};

__attribute__((noinline)) void __jit_debug_register_code(void) { __asm__ volatile("" ::: "memory"); }

static void register_image(struct jit_entry *entry) {
  entry->next = __jit_debug_descriptor.first;
  if (entry->next) entry->next->previous = entry;
  __jit_debug_descriptor.first = __jit_debug_descriptor.relevant = entry;
  __jit_debug_descriptor.action = 1; // Register; 2 is unregister.
  __jit_debug_register_code();
}

int main(int argc, char **argv) {
  if (argc != 3) errx(2, "give a module and a number");
  FILE *module = fopen(argv[1], "rb");
  if (!module) err(1, "%s", argv[1]);
  size_t size;
  static struct function function;
  compile((uint8_t *)read_all(module, &size), &function);

  static struct jit_entry entry;
  entry.image = transform(argv[1], &function, &entry.size);
  register_image(&entry);
  printf("%d\n", ((int (*)(int))function.code)(atoi(argv[2])));
}
