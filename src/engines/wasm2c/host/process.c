/* Start-up, traps, arguments, the environment, clocks and randomness. */
#include "wasi.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "wasm-rt.h"

enum { TRAP_STATUS = 134, SUBSCRIPTION_SIZE = 48, EVENT_SIZE = 32, CLOCK_EVENT = 0, READ_EVENT = 1 };
enum { WASM_PAGE_SIZE = 65536 };

static char **arguments;
int argument_count;

void redwarf_report_trap(int trap) {
  fprintf(stderr, "wasm trap: %s\n", wasm_rt_strerror(trap));
}

/* wasm2c's runtime calls this for a fault that the debugger let through. */
void redwarf_exit_on_trap(u32 trap) {
  redwarf_report_trap(trap);
  _exit(TRAP_STATUS);
}

void *guest_bytes(u32 address, u64 size) {
  u64 limit;
  uint8_t *memory = guest_memory(&limit);
  if (address + size <= limit) return memory + address;
  redwarf_report_trap(WASM_RT_TRAP_OOB);
  __builtin_trap();
}

u64 guest_load(u32 address, size_t size) {
  u64 value = 0;
  memcpy(&value, guest_bytes(address, size), size);
  return value;
}

void guest_store(u32 address, u64 value, size_t size) {
  memcpy(guest_bytes(address, size), &value, size);
}

u32 wasi_status(long returned) {
  /* In the order of WASI's numbers, from 1. */
  static const int errors[] = {
      E2BIG, EACCES, EADDRINUSE, EADDRNOTAVAIL, EAFNOSUPPORT, EAGAIN, EALREADY, EBADF, EBADMSG, EBUSY, ECANCELED,
      ECHILD, ECONNABORTED, ECONNREFUSED, ECONNRESET, EDEADLK, EDESTADDRREQ, EDOM, EDQUOT, EEXIST, EFAULT, EFBIG,
      EHOSTUNREACH, EIDRM, EILSEQ, EINPROGRESS, EINTR, EINVAL, EIO, EISCONN, EISDIR, ELOOP, EMFILE, EMLINK, EMSGSIZE,
      EMULTIHOP, ENAMETOOLONG, ENETDOWN, ENETRESET, ENETUNREACH, ENFILE, ENOBUFS, ENODEV, ENOENT, ENOEXEC, ENOLCK,
      ENOLINK, ENOMEM, ENOMSG, ENOPROTOOPT, ENOSPC, ENOSYS, ENOTCONN, ENOTDIR, ENOTEMPTY, ENOTRECOVERABLE, ENOTSOCK,
      ENOTSUP, ENOTTY, ENXIO, EOVERFLOW, EOWNERDEAD, EPERM, EPIPE, EPROTO, EPROTONOSUPPORT, EPROTOTYPE, ERANGE, EROFS,
      ESPIPE, ESRCH, ESTALE, ETIMEDOUT, ETXTBSY, EXDEV};
  if (returned >= 0) return 0;
  for (u32 i = 0; i < sizeof errors / sizeof *errors; i++)
    if (errors[i] == errno) return i + 1;
  return WASI_EINVAL;
}

static u32 store_sizes(char **strings, u32 count, u32 size) {
  u32 i = 0, total = 0;
  for (; strings[i]; i++) total += strlen(strings[i]) + 1;
  guest_store(count, i, 4);
  guest_store(size, total, 4);
  return 0;
}

static u32 store_strings(char **strings, u32 pointers, u32 text) {
  for (; *strings; strings++, pointers += 4) {
    size_t size = strlen(*strings) + 1;
    guest_store(pointers, text, 4);
    memcpy(guest_bytes(text, size), *strings, size);
    text += size;
  }
  return 0;
}

u32 wasi_args_sizes_get(u32 count, u32 size) { return store_sizes(arguments, count, size); }
u32 wasi_args_get(u32 pointers, u32 text) { return store_strings(arguments, pointers, text); }
u32 wasi_environ_sizes_get(u32 count, u32 size) { return store_sizes(environ, count, size); }
u32 wasi_environ_get(u32 pointers, u32 text) { return store_strings(environ, pointers, text); }
u32 wasi_sched_yield(void) { return wasi_status(sched_yield()); }
void wasi_proc_exit(u32 status) { _exit(status); }

u32 place_arguments(void) {
  u64 base, pointers = 4 * (argument_count + 1), size = pointers;
  for (char **argument = arguments; *argument; argument++) size += strlen(*argument) + 1;
  guest_memory(&base);
  guest_grow(size / WASM_PAGE_SIZE + 1);
  store_strings(arguments, base, base + pointers);
  return base;
}

u32 wasi_random_get(u32 buffer, u32 size) {
  uint8_t *bytes = guest_bytes(buffer, size);
  for (ssize_t filled = 0; size > 0; bytes += filled, size -= filled)
    if ((filled = getrandom(bytes, size, 0)) < 0) return wasi_status(filled);
  return 0;
}

/* WASI numbers its four clocks as Linux does. */
static u32 store_time(int query(clockid_t, struct timespec *), u32 clock, u32 result) {
  struct timespec time;
  if (clock > CLOCK_THREAD_CPUTIME_ID || query(clock, &time) < 0) return WASI_EINVAL;
  guest_store(result, (u64)time.tv_sec * NANOSECONDS + time.tv_nsec, 8);
  return 0;
}

u32 wasi_clock_res_get(u32 clock, u32 result) { return store_time(clock_getres, clock, result); }
u32 wasi_clock_time_get(u32 clock, u64 precision, u32 result) { return store_time(clock_gettime, clock, result); }

static u64 time_left(u32 subscription) {
  u64 timeout = guest_load(subscription + 24, 8);
  if (!(guest_load(subscription + 40, 2) & 1)) return timeout;
  struct timespec time = {0};
  clock_gettime(guest_load(subscription + 16, 4), &time);
  u64 now = (u64)time.tv_sec * NANOSECONDS + time.tv_nsec;
  return timeout > now ? timeout - now : 0;
}

static void store_event(u32 event, u32 subscription, const struct pollfd *wait) {
  u64 type = guest_load(subscription + 8, 1), error = type != CLOCK_EVENT && wait->fd < 0 ? WASI_EBADF : 0;
  u32 unread = 0;
  if (type == READ_EVENT) ioctl(wait->fd, FIONREAD, &unread);
  u64 fields[] = {guest_load(subscription, 8), error | type << 16, unread, (wait->revents & POLLHUP) != 0};
  memcpy(guest_bytes(event, EVENT_SIZE), fields, EVENT_SIZE);
}

u32 wasi_poll_oneoff(u32 subscriptions, u32 events, u32 count, u32 result) {
  guest_bytes(subscriptions, (u64)count * SUBSCRIPTION_SIZE);
  struct pollfd *waits = count ? calloc(count, sizeof *waits) : NULL;
  if (!waits) return WASI_EINVAL;
  u64 soonest = UINT64_MAX;
  u32 first_to_fire = 0, fired = 0;
  for (u32 i = 0, at = subscriptions; i < count; i++, at += SUBSCRIPTION_SIZE) {
    u32 type = guest_load(at + 8, 1);
    waits[i].fd = type == CLOCK_EVENT ? -1 : host_fd(guest_load(at + 16, 4));
    waits[i].events = type == READ_EVENT ? POLLIN : POLLOUT;
    /* A descriptor that the guest does not have fires at once, with an error. */
    u64 left = type == CLOCK_EVENT ? time_left(at) : waits[i].fd < 0 ? 0 : UINT64_MAX;
    if (left < soonest) soonest = left, first_to_fire = at;
  }
  struct timespec timeout = {soonest / NANOSECONDS, soonest % NANOSECONDS};
  int ready = ppoll(waits, count, &timeout, NULL);
  u32 status = wasi_status(ready);
  for (u32 i = 0, at = subscriptions; i < count; i++, at += SUBSCRIPTION_SIZE) {
    int is_due = guest_load(at + 8, 1) == CLOCK_EVENT ? ready == 0 && at == first_to_fire : waits[i].fd < 0;
    if (is_due || waits[i].revents) store_event(events + fired++ * EVENT_SIZE, at, &waits[i]);
  }
  free(waits);
  guest_store(result, fired, 4);
  return status;
}

/* Linked with --wrap=main, so that the only `main` that a debugger finds is the guest's. */
int __wrap_main(int argc, char **argv) {
  argument_count = argc;
  arguments = argv;
  arguments[0] = (char *)guest_name;
  for (const char *const *setting = guest_environment; *setting; setting++) putenv((char *)*setting);
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) add_descriptor(fd, NULL);
  for (const char *const *folder = guest_folders; *folder; folder += 2) {
    int fd = open(folder[0], O_RDONLY | O_DIRECTORY);
    if (fd < 0) {
      perror(folder[0]);
      return EXIT_FAILURE;
    }
    add_descriptor(fd, folder[1]);
  }
  wasm_rt_init();
  return guest_run();
}
