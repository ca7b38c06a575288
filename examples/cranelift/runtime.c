// What compiled modules call: one linear memory, and enough of WASI for a program without files.
// It checks no pointer of the guest's, so run only modules that you trust.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 1 << 16, MAX_PAGES = 1 << 16 };
enum { SUCCESS = 0, BAD_DESCRIPTOR = 8, IO_ERROR = 29, UNSUPPORTED = 52 };

uint8_t *wasm_memory;
static uint32_t pages;

#define AT(type, address) ((type *)(wasm_memory + (address)))

uint32_t wasm_memory_size(void) { return pages; }

// No address and offset reach past 8 GB, so the code needs no bounds checks.
uint32_t wasm_memory_grow(uint32_t more) {
  if (!wasm_memory) wasm_memory = mmap(NULL, (8ul << 30) + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (wasm_memory == MAP_FAILED) abort();
  if (more > MAX_PAGES - pages) return -1;
  if (mprotect(wasm_memory, (size_t)(pages + more) * PAGE, PROT_READ | PROT_WRITE)) return -1;
  pages += more;
  return pages - more;
}

void wasm_memory_load(uint32_t to, const void *data, uint32_t size) { memcpy(AT(void, to), data, size); }
void wasm_memory_copy(uint32_t to, uint32_t from, uint32_t size) { memmove(AT(void, to), AT(void, from), size); }
void wasm_memory_fill(uint32_t to, uint32_t byte, uint32_t size) { memset(AT(void, to), byte, size); }

uint32_t wasi_fd_write(uint32_t fd, uint32_t vectors, uint32_t count, uint32_t written) {
  *AT(uint32_t, written) = 0;
  for (uint32_t *vector = AT(uint32_t, vectors); count > 0; count--, vector += 2) {
    if (write(fd, AT(void, vector[0]), vector[1]) != vector[1]) return IO_ERROR;
    *AT(uint32_t, written) += vector[1];
  }
  return SUCCESS;
}

uint32_t wasi_args_sizes_get(uint32_t count, uint32_t size) {
  *AT(uint32_t, count) = 1;
  *AT(uint32_t, size) = sizeof "guest";
  return SUCCESS;
}

uint32_t wasi_args_get(uint32_t list, uint32_t text) {
  *AT(uint32_t, list) = text;
  strcpy(AT(char, text), "guest");
  return SUCCESS;
}

uint32_t wasi_environ_sizes_get(uint32_t count, uint32_t size) {
  *AT(uint32_t, count) = *AT(uint32_t, size) = 0;
  return SUCCESS;
}

uint32_t wasi_clock_time_get(uint32_t clock, uint64_t precision, uint32_t result) {
  struct timespec now;
  if (clock_gettime(clock, &now)) return UNSUPPORTED;
  *AT(uint64_t, result) = now.tv_sec * 1000000000ull + now.tv_nsec;
  return SUCCESS;
}

uint32_t wasi_random_get(uint32_t to, uint32_t size) {
  return getrandom(AT(void, to), size, 0) == size ? SUCCESS : IO_ERROR;
}

void wasi_proc_exit(uint32_t code) { exit(code); }

#define ANSWER(name, result) uint32_t wasi_##name() { return result; }
ANSWER(environ_get, SUCCESS)
ANSWER(fd_prestat_get, BAD_DESCRIPTOR)
ANSWER(fd_prestat_dir_name, BAD_DESCRIPTOR)
ANSWER(fd_close, UNSUPPORTED)
ANSWER(fd_fdstat_get, UNSUPPORTED)
ANSWER(fd_fdstat_set_flags, UNSUPPORTED)
ANSWER(fd_filestat_get, UNSUPPORTED)
ANSWER(fd_filestat_set_size, UNSUPPORTED)
ANSWER(fd_pread, UNSUPPORTED)
ANSWER(fd_pwrite, UNSUPPORTED)
ANSWER(fd_read, UNSUPPORTED)
ANSWER(fd_seek, UNSUPPORTED)
ANSWER(fd_sync, UNSUPPORTED)
ANSWER(path_create_directory, UNSUPPORTED)
ANSWER(path_filestat_get, UNSUPPORTED)
ANSWER(path_filestat_set_times, UNSUPPORTED)
ANSWER(path_open, UNSUPPORTED)
ANSWER(path_readlink, UNSUPPORTED)
ANSWER(path_remove_directory, UNSUPPORTED)
ANSWER(path_unlink_file, UNSUPPORTED)
ANSWER(poll_oneoff, UNSUPPORTED)
