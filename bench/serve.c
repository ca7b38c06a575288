// serve times|rounds MODULE MAP ENTRIES: a JIT that only talks to redwarf.h. ENTRIES has a line for each function:
// its address, a space, and its request.
#define _GNU_SOURCE
#include <err.h>
#include <malloc.h>
#include <redwarf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static char *read_file(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END)) err(1, "%s", path);
  char *bytes = calloc((*size = ftell(file)) + 1, 1);
  rewind(file);
  if (fread(bytes, 1, *size, file) != *size) err(1, "%s", path);
  fclose(file);
  return bytes;
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// For each number on standard input it does that many rounds, and prints their last time and the heap's size in use.
int main(int argc, char **argv) {
  if (argc != 5) errx(2, "give a mode, a module, its map and its entries");
  size_t size, ignored;
  char *wasm = read_file(argv[2], &size), *entries = read_file(argv[4], &ignored);
  redwarf_module module = redwarf_open(wasm, size, argv[2], read_file(argv[3], &ignored));
  free(wasm);
  bool removes = strcmp(argv[1], "rounds") == 0;
  char *line = entries;
  for (int rounds; scanf("%d", &rounds) == 1; fflush(stdout)) {
    double elapsed = 0;
    while (rounds-- > 0) {
      char *request, *end = strchr(line, '\n');
      void *address = (void *)strtoull(line, &request, 0);
      *end = '\0';
      double start = milliseconds();
      if (!redwarf_add(module, request)) return 1;
      elapsed = milliseconds() - start;
      if (removes && !redwarf_remove(module, address)) return 1;
      *end = '\n';
      line = end[1] ? end + 1 : entries;
    }
    struct mallinfo2 heap = mallinfo2();
    printf("%f %zu\n", elapsed, heap.uordblks + heap.hblkhd);
  }
}
