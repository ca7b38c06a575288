// host MODULE N: compiles the module's function, shows it to debuggers through redwarf, and calls it with N.
#define REDWARF_IMPLEMENTATION
#include <redwarf.h>

#include "compiler.h"
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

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

int main(int argc, char **argv) {
  if (argc != 3) errx(2, "give a module and a number");
  FILE *module = fopen(argv[1], "rb");
  if (!module) err(1, "%s", argv[1]);
  size_t size, map_size;
  char *wasm = read_all(module, &size), *map;
  static struct function function;
  compile((uint8_t *)wasm, &function);

  if (redwarf_enabled()) {
    FILE *text = open_memstream(&map, &map_size);
    write_map(text, &function);
    fclose(text);
    redwarf_open(wasm, size, argv[1], map);
    free(map);
  }
  printf("%d\n", ((int (*)(int))function.code)(atoi(argv[2])));
}
