/* redwarf.h: shows a WebAssembly JIT's code to GDB and LLDB, through `redwarf serve`. MIT licence.
 *
 * Include it anywhere, from C99 or C++11 on. In one file, define REDWARF_IMPLEMENTATION and include it first.
 *
 *     redwarf_module module = redwarf_open(wasm, size, "app.wasm", "{\"version\": 1, \"arch\": \"x86_64\"}");
 *     if (module) redwarf_add(module, "{\"functions\": [...]}");
 *     redwarf_remove(module, code);
 *     redwarf_close(module);
 *
 * It is off, and every call returns at once, unless the environment has REDWARF_SERVE=1, `redwarf debug` runs the
 * program, or the program calls redwarf_enable. Any thread may call any function, but no signal handler. The manual's
 * jit.md has the rest.
 */
#if defined(REDWARF_IMPLEMENTATION) && !defined(_DEFAULT_SOURCE)
#define _DEFAULT_SOURCE 1
#endif

#ifndef REDWARF_H
#define REDWARF_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* 0 is no module. Calls on it do nothing. */
typedef unsigned redwarf_module;

/* Whether it is worth making a map: false while this is off, and after the server has failed. */
bool redwarf_enabled(void);

/* Switches on. `command` is for /bin/sh and must stay valid; NULL is "redwarf serve". One in REDWARF_SERVE wins. */
void redwarf_enable(const char *command);

/* Sends messages to `report` in place of standard error. It must not call the functions below. */
void redwarf_on_message(void (*report)(const char *text));

/* The first call starts the server. `map` is an offset map, which needs no functions yet. `path` may be NULL; debug
 * information that is kept in other files is looked for beside it. */
redwarf_module redwarf_open(const void *wasm, size_t size, const char *path, const char *map);

/* Registers code that has been written and has not yet run. `code` is JSON with a map's "functions" and "stubs". */
bool redwarf_add(redwarf_module module, const char *code);

/* The same, and removes every earlier copy of those Wasm functions. */
bool redwarf_replace(redwarf_module module, const char *code);

/* Removes the function or stub at this address. Call it before freeing the code. */
bool redwarf_remove(redwarf_module module, const void *address);

/* Removes all of the module's code. */
bool redwarf_close(redwarf_module module);

#ifdef __cplusplus
}
#endif
#endif

#if defined(REDWARF_IMPLEMENTATION) && !defined(REDWARF_IMPLEMENTED)
#define REDWARF_IMPLEMENTED

#ifndef __linux__
bool redwarf_enabled(void) { return false; }
void redwarf_enable(const char *command) { (void)command; }
void redwarf_on_message(void (*report)(const char *text)) { (void)report; }
redwarf_module redwarf_open(const void *wasm, size_t size, const char *path, const char *map) {
  return (void)wasm, (void)size, (void)path, (void)map, 0;
}
bool redwarf_add(redwarf_module module, const char *code) { return (void)module, (void)code, false; }
bool redwarf_replace(redwarf_module module, const char *code) { return (void)module, (void)code, false; }
bool redwarf_remove(redwarf_module module, const void *address) { return (void)module, (void)address, false; }
bool redwarf_close(redwarf_module module) { return (void)module, false; }
#else

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A host whose other JIT registers images from other threads defines these to take that JIT's lock. */
#ifndef REDWARF_LOCK_JIT_INTERFACE
#define REDWARF_LOCK_JIT_INTERFACE() ((void)0)
#define REDWARF_UNLOCK_JIT_INTERFACE() ((void)0)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- GDB's JIT interface, which LLDB has too ---- */

struct redwarf__entry {
  struct redwarf__entry *next, *previous;
  const char *image;
  uint64_t size;
};

struct redwarf__descriptor {
  uint32_t version, action;
  struct redwarf__entry *relevant, *first;
};

/* LLDB follows only one interface, so ours is weak and gives way to the host's. A host that has its own in this very
 * file defines REDWARF_HOST_JIT_INTERFACE. Our names differ from the symbols', so that its types cannot conflict. */
extern struct redwarf__descriptor redwarf__jit __asm__("__jit_debug_descriptor");
extern void redwarf__jit_changed(void) __asm__("__jit_debug_register_code");
#ifndef REDWARF_HOST_JIT_INTERFACE
#define REDWARF__SHARED __attribute__((weak, used, visibility("default")))
REDWARF__SHARED struct redwarf__descriptor redwarf__jit = {1, 0, NULL, NULL};
REDWARF__SHARED __attribute__((noinline)) void redwarf__jit_changed(void) { __asm__ volatile("" ::: "memory"); }
#endif

/* <sched.h> and <unistd.h> have these only with _GNU_SOURCE, which is the host's to choose. */
extern char **redwarf__environment __asm__("environ");
#ifdef __GLIBC__
/* ThreadSanitizer takes `clone` for a fork. */
extern int redwarf__clone(int (*)(void *), void *, int, void *, ...) __asm__("__clone");
#else
extern int redwarf__clone(int (*)(void *), void *, int, void *, ...) __asm__("clone");
#endif

#ifdef __cplusplus
}
#endif

enum { REDWARF__UNDECIDED, REDWARF__OFF, REDWARF__ON, REDWARF__FAILED };
enum { REDWARF__REGISTER = 1, REDWARF__UNREGISTER = 2 };
enum { REDWARF__CLONE_VM = 0x100, REDWARF__CLONE_VFORK = 0x4000, REDWARF__WAIT_ALL = 0x40000000 };
enum { REDWARF__SLICE_MS = 50, REDWARF__STACK_SIZE = 256 << 10, REDWARF__SPARE_SIZE = 256 << 20 };

/* The inode tells whether the host has closed the descriptor, and perhaps opened something else in its place. */
struct redwarf__socket {
  int fd;
  ino_t inode;
};

struct redwarf__part {
  const void *bytes;
  size_t size;
};

/* Held for a whole request. It guards `redwarf__server`. */
static pthread_mutex_t redwarf__request_lock = PTHREAD_MUTEX_INITIALIZER;
/* Held while the images change, and during a fork, which so never waits for the server. */
static pthread_mutex_t redwarf__image_lock = PTHREAD_MUTEX_INITIALIZER;

/* These three are atomic. */
static int redwarf__state;
static const char *redwarf__command;
static void (*redwarf__report)(const char *);

static struct {
  bool is_running, is_inherited;
  struct redwarf__socket stream, errors;
  /* Modules up to `last_inherited` belong to the server of the process that forked this one. */
  redwarf_module last_module, last_inherited;
  /* Where a debugger keeps the breakpoints of functions that have no code for now. */
  void *spare;
  /* By the server's number. */
  struct redwarf__entry **images;
  size_t image_room;
  long patience_ms;
  char failure[256];
  char buffer[4096];
  size_t buffer_start, buffer_end;
} redwarf__server;

/* ---- Messages ---- */

/* Standard error may be a pipe that nobody reads any more. */
static void redwarf__print(const char *text) {
  sigset_t pipe_signal, mask, pending;
  const struct timespec now = {0, 0};
  sigemptyset(&pipe_signal);
  sigaddset(&pipe_signal, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_signal, &mask);
  sigpending(&pending);
  if (dprintf(STDERR_FILENO, "redwarf: %s\n", text) < 0 && errno == EPIPE && !sigismember(&pending, SIGPIPE))
    sigtimedwait(&pipe_signal, NULL, &now);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

__attribute__((format(printf, 1, 2))) static void redwarf__tell(const char *format, ...) {
  void (*report)(const char *) = __atomic_load_n(&redwarf__report, __ATOMIC_ACQUIRE);
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  (report ? report : redwarf__print)(text);
}

/* Notes why the server is of no more use. */
static bool redwarf__fail(const char *cause) {
  snprintf(redwarf__server.failure, sizeof redwarf__server.failure, "%.255s", cause);
  return false;
}

/* ---- Images ---- */

static void redwarf__notify(uint32_t action, struct redwarf__entry *entry) {
  struct redwarf__entry **link;
  REDWARF_LOCK_JIT_INTERFACE();
  if (action == REDWARF__REGISTER) {
    entry->previous = NULL;
    entry->next = redwarf__jit.first;
    if (entry->next) entry->next->previous = entry;
    /* The entry is whole before it is listed, for a debugger that attaches at this moment. */
    __atomic_store_n(&redwarf__jit.first, entry, __ATOMIC_RELEASE);
  } else {
    link = redwarf__jit.first == entry ? &redwarf__jit.first : &entry->previous->next;
    *link = entry->next;
    if (entry->next) entry->next->previous = link == &redwarf__jit.first ? NULL : entry->previous;
  }
  redwarf__jit.action = action;
  redwarf__jit.relevant = entry;
  __asm__ volatile("" ::: "memory");
  redwarf__jit_changed();
  REDWARF_UNLOCK_JIT_INTERFACE();
}

/* Takes `entry` over, and makes it the image with this number. NULL only removes the one that is there. */
static bool redwarf__set_image(size_t number, struct redwarf__entry *entry) {
  size_t room = redwarf__server.image_room;
  bool has_room;
  pthread_mutex_lock(&redwarf__image_lock);
  /* The server takes a new number only when all lower ones are in use. */
  if (number == room) {
    void *images = realloc(redwarf__server.images, (2 * room + 16) * sizeof entry);
    if (images) {
      redwarf__server.images = (struct redwarf__entry **)images;
      redwarf__server.image_room = 2 * room + 16;
      memset(redwarf__server.images + room, 0, (room + 16) * sizeof entry);
    }
  }
  has_room = number < redwarf__server.image_room;
  if (has_room) {
    if (redwarf__server.images[number]) redwarf__notify(REDWARF__UNREGISTER, redwarf__server.images[number]);
    free(redwarf__server.images[number]);
    redwarf__server.images[number] = entry;
    if (entry) redwarf__notify(REDWARF__REGISTER, entry);
  } else free(entry);
  pthread_mutex_unlock(&redwarf__image_lock);
  return has_room || redwarf__fail("sent an image that there is no room for");
}

/* Without their server, images would go on describing code that has been freed. */
static void redwarf__drop_images(void) {
  Elf64_Ehdr blank;
  struct redwarf__entry entry = {NULL, NULL, (const char *)&blank, sizeof blank};
  size_t number;
  bool had_images = false;
  for (number = 0; number < redwarf__server.image_room; number++) {
    const struct redwarf__entry *image = redwarf__server.images[number];
    if (image && image->size >= sizeof blank) {
      memcpy(&blank, image->image, sizeof blank);
      had_images = true;
    }
    redwarf__set_image(number, NULL);
  }
  if (!had_images) return;
  /* GDB takes its breakpoints out of their code only when another image arrives. */
  blank.e_type = ET_EXEC;
  blank.e_phoff = blank.e_shoff = 0;
  blank.e_phnum = blank.e_shnum = blank.e_shstrndx = 0;
  pthread_mutex_lock(&redwarf__image_lock);
  redwarf__notify(REDWARF__REGISTER, &entry);
  redwarf__notify(REDWARF__UNREGISTER, &entry);
  pthread_mutex_unlock(&redwarf__image_lock);
}

/* ---- The connection ---- */

static bool redwarf__is_ours(const struct redwarf__socket *end) {
  struct stat status;
  return fstat(end->fd, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == end->inode;
}

static void redwarf__disconnect(void) {
  if (redwarf__is_ours(&redwarf__server.stream)) close(redwarf__server.stream.fd);
  if (redwarf__is_ours(&redwarf__server.errors)) close(redwarf__server.errors.fd);
  redwarf__server.stream.inode = redwarf__server.errors.inode = 0;
  redwarf__server.buffer_start = redwarf__server.buffer_end = 0;
  redwarf__server.is_running = false;
}

/* A host may have closed its standard streams, and must not find a socket in their place. */
static int redwarf__above_standard(int fd) {
  int moved = fd > STDERR_FILENO ? fd : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (moved != fd) close(fd);
  return moved;
}

/* Gives the server's end, or -1. Unlike a pipe, a socket can be written without the risk of SIGPIPE. */
static int redwarf__connect(struct redwarf__socket *ours) {
  struct stat status;
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return -1;
  ours->fd = redwarf__above_standard(ends[0]);
  if (fstat(ours->fd, &status) == 0) ours->inode = status.st_ino;
  return redwarf__above_standard(ends[1]);
}

static long redwarf__now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A slice of waiting costs at most its length, so that time spent stopped in a debugger does not count. */
static bool redwarf__wait_for(short event) {
  struct pollfd watched = {redwarf__server.stream.fd, event, 0};
  while (redwarf__server.patience_ms > 0) {
    long start = redwarf__now_ms(), elapsed;
    int ready = poll(&watched, 1, REDWARF__SLICE_MS);
    elapsed = redwarf__now_ms() - start;
    redwarf__server.patience_ms -= elapsed < REDWARF__SLICE_MS ? elapsed : (long)REDWARF__SLICE_MS;
    if (ready > 0) return true;
  }
  return redwarf__fail("did not answer in time (see REDWARF_TIMEOUT)");
}

static bool redwarf__send(const void *bytes, size_t size) {
  size_t done = 0;
  while (done < size) {
    const char *rest = (const char *)bytes + done;
    ssize_t count = send(redwarf__server.stream.fd, rest, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) done += (size_t)count;
    else if (errno != EAGAIN && errno != EINTR) return redwarf__fail("has ended");
    else if (!redwarf__wait_for(POLLOUT)) return false;
  }
  return true;
}

/* With NULL, it skips the bytes. */
static bool redwarf__receive(char *bytes, size_t size) {
  size_t done = 0;
  while (done < size) {
    size_t buffered = redwarf__server.buffer_end - redwarf__server.buffer_start;
    ssize_t count;
    if (buffered > 0) {
      size_t taken = buffered < size - done ? buffered : size - done;
      if (bytes) memcpy(bytes + done, redwarf__server.buffer + redwarf__server.buffer_start, taken);
      redwarf__server.buffer_start += taken;
      done += taken;
      continue;
    }
    count = recv(redwarf__server.stream.fd, redwarf__server.buffer, sizeof redwarf__server.buffer, MSG_DONTWAIT);
    redwarf__server.buffer_start = 0;
    redwarf__server.buffer_end = count > 0 ? (size_t)count : 0;
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return redwarf__fail("has ended");
    if (count < 0 && !redwarf__wait_for(POLLIN)) return false;
  }
  return true;
}

/* ---- The protocol ---- */

static bool redwarf__receive_image(size_t number, size_t size) {
  struct redwarf__entry *entry = (struct redwarf__entry *)malloc(sizeof *entry + size);
  if (!entry) return redwarf__fail("sent an image that there is no room for");
  entry->image = (const char *)(entry + 1);
  entry->size = size;
  if (redwarf__receive((char *)(entry + 1), size)) return redwarf__set_image(number, entry);
  free(entry);
  return false;
}

/* Does what the reply says, and gives whether the request succeeded. */
static bool redwarf__receive_reply(const char *request) {
  for (;;) {
    char head[64] = "", verb[16], text[900] = "";
    unsigned number, size = 0;
    size_t length, kept;
    for (length = 0; length == 0 || (head[length - 1] != '\n' && length < sizeof head - 1); length++)
      if (!redwarf__receive(head + length, 1)) return false;
    if (head[length - 1] != '\n' || sscanf(head, "%15s %u %u", verb, &number, &size) < 2) break;
    if (strcmp(verb, "register") == 0) {
      if (!redwarf__receive_image(number, size)) return false;
      continue;
    }
    kept = size < sizeof text ? size : sizeof text - 1;
    if (!redwarf__receive(text, kept) || !redwarf__receive(NULL, size - kept)) return false;
    if (strcmp(verb, "ok") == 0) return true;
    if (strcmp(verb, "error") == 0) {
      if (strcmp(request, "hello") == 0) return redwarf__fail(text);
      redwarf__tell("%s, module %u: %s", request, number, text);
      return false;
    }
    if (strcmp(verb, "note") == 0) redwarf__tell("module %u: %s", number, text);
    else if (strcmp(verb, "unregister") != 0) break;
    else if (!redwarf__set_image(number, NULL)) return false;
  }
  return redwarf__fail("does not speak the protocol");
}

static bool redwarf__exchange(const char *verb, unsigned number, const struct redwarf__part *parts, int count) {
  const char *timeout = getenv("REDWARF_TIMEOUT");
  long seconds = timeout ? strtol(timeout, NULL, 10) : 0;
  char head[128];
  int length = snprintf(head, sizeof head, "%s %u", verb, number), i;
  if (!redwarf__is_ours(&redwarf__server.stream)) return redwarf__fail("lost its connection, which the host closed");
  redwarf__server.patience_ms = seconds > 0 && seconds < 1000000 ? seconds * 1000 : 10000;
  for (i = 0; i < count; i++) {
    length += snprintf(head + length, sizeof head - (size_t)length, " %zu", parts[i].size);
    redwarf__server.patience_ms += (long)(parts[i].size / 1000);
  }
  head[length++] = '\n';
  if (!redwarf__send(head, (size_t)length)) return false;
  for (i = 0; i < count; i++)
    if (!redwarf__send(parts[i].bytes, parts[i].size)) return false;
  return redwarf__receive_reply(verb);
}

/* ---- Starting the server ---- */

struct redwarf__launch {
  const char *command;
  int stream, errors;
};

static void redwarf__close_from(long first) {
  long fd, limit;
#ifdef SYS_close_range
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
#endif
  for (fd = first, limit = sysconf(_SC_OPEN_MAX); fd < limit && fd < 1 << 20; fd++) syscall(SYS_close, fd);
}

/* Runs in a process that shares the host's memory, and ends at once. Gives an `errno`. */
static int redwarf__launcher(void *argument) {
  const struct redwarf__launch *launch = (const struct redwarf__launch *)argument;
  char shell[] = "/bin/sh", flag[] = "-c";
  char *arguments[] = {shell, flag, NULL, NULL};
  posix_spawnattr_t attributes;
  sigset_t none, all;
  pid_t server;
  memcpy(&arguments[2], &launch->command, sizeof launch->command);
  /* Out of reach of the terminal's Ctrl-C, Ctrl-Z and hang-up. */
  syscall(SYS_setsid);
  syscall(SYS_dup3, launch->stream, STDIN_FILENO, 0);
  syscall(SYS_dup3, launch->stream, STDOUT_FILENO, 0);
  syscall(SYS_dup3, launch->errors, STDERR_FILENO, 0);
  redwarf__close_from(STDERR_FILENO + 1);
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  return posix_spawn(&server, shell, NULL, &attributes, arguments, redwarf__environment);
}

/* The server is the child of a launcher that ends with no signal. So the host gets no SIGCHLD, and its `wait` finds no
 * child of ours. Gives an `errno`. */
static int redwarf__spawn(struct redwarf__launch *launch) {
  const int flags = REDWARF__CLONE_VM | REDWARF__CLONE_VFORK;
  void *stack = mmap(NULL, REDWARF__STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sigset_t all, mask;
  int launcher, status = 0, error;
  if (stack == MAP_FAILED) return errno;
  /* No handler of the host's may run in the launcher. */
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  launcher = redwarf__clone(redwarf__launcher, (char *)stack + REDWARF__STACK_SIZE, flags, launch);
  /* qemu-user insists on the signal. */
  if (launcher < 0 && errno == EINVAL)
    launcher = redwarf__clone(redwarf__launcher, (char *)stack + REDWARF__STACK_SIZE, flags | SIGCHLD, launch);
  error = launcher < 0 ? errno : 0;
  while (launcher > 0 && waitpid(launcher, &status, REDWARF__WAIT_ALL) < 0 && errno == EINTR) continue;
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  munmap(stack, REDWARF__STACK_SIZE);
  return error ? error : WEXITSTATUS(status);
}

static void redwarf__before_fork(void) { pthread_mutex_lock(&redwarf__image_lock); }

static void redwarf__after_fork(void) { pthread_mutex_unlock(&redwarf__image_lock); }

/* The server stays the parent's. A thread that was in a request does not exist here. */
static void redwarf__in_forked_child(void) {
  redwarf__after_fork();
  pthread_mutex_init(&redwarf__request_lock, NULL);
  if (redwarf__server.is_running) redwarf__server.is_inherited = true;
  redwarf__server.last_inherited = redwarf__server.last_module;
  redwarf__disconnect();
}

static const char *redwarf__requested_command(void) {
  const char *value = getauxval(AT_SECURE) ? NULL : getenv("REDWARF_SERVE");
  return value && *value && strcmp(value, "0") != 0 ? value : NULL;
}

static const char *redwarf__server_command(void) {
  const char *command = redwarf__requested_command();
  if (!command || strcmp(command, "1") == 0) command = __atomic_load_n(&redwarf__command, __ATOMIC_ACQUIRE);
  return command ? command : "redwarf serve";
}

static bool redwarf__start(void) {
  struct redwarf__launch launch;
  char greeting[256];
  struct redwarf__part part = {greeting, 0};
  int error;
  launch.command = redwarf__server_command();
  launch.stream = redwarf__connect(&redwarf__server.stream);
  launch.errors = launch.stream < 0 ? -1 : redwarf__connect(&redwarf__server.errors);
  error = launch.errors < 0 ? errno : redwarf__spawn(&launch);
  if (launch.stream >= 0) close(launch.stream);
  if (launch.errors >= 0) close(launch.errors);
  if (error) {
    snprintf(redwarf__server.failure, sizeof redwarf__server.failure, "cannot be started: %s", strerror(error));
    return false;
  }
  redwarf__server.is_running = true;
  if (!redwarf__server.spare) {
    void *spare = mmap(NULL, REDWARF__SPARE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (spare != MAP_FAILED) redwarf__server.spare = spare;
  }
  part.size = (size_t)snprintf(greeting, sizeof greeting,
                               "{\"pid\": %d, \"notify\": %" PRIuPTR ", \"descriptor\": %" PRIuPTR
                               ", \"spareAddress\": %" PRIuPTR ", \"spareSize\": %d}",
                               getpid(), (uintptr_t)redwarf__jit_changed, (uintptr_t)&redwarf__jit,
                               (uintptr_t)redwarf__server.spare, redwarf__server.spare ? REDWARF__SPARE_SIZE : 0);
  return redwarf__exchange("hello", 1, &part, 1);
}

static void redwarf__give_up(void) {
  char said[256] = "";
  if (redwarf__is_ours(&redwarf__server.errors)) recv(redwarf__server.errors.fd, said, sizeof said - 1, MSG_DONTWAIT);
  said[strcspn(said, "\n")] = '\0';
  __atomic_store_n(&redwarf__state, REDWARF__FAILED, __ATOMIC_RELAXED);
  redwarf__disconnect();
  redwarf__drop_images();
  redwarf__tell("WebAssembly runs on without debug information. The server (%s): %s%s%s", redwarf__server_command(),
                redwarf__server.failure, *said ? ": " : "", said);
}

/* ---- The interface ---- */

static void redwarf__watch_forks(void) {
  pthread_atfork(redwarf__before_fork, redwarf__after_fork, redwarf__in_forked_child);
}

/* `module` is 0 for a new one. Gives the module, or 0 if the request fails. */
static redwarf_module redwarf__request(const char *verb, redwarf_module module, const struct redwarf__part *parts,
                                       int count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int saved_errno = errno, cancel_state;
  bool is_done = false;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_once(&once, redwarf__watch_forks);
  pthread_mutex_lock(&redwarf__request_lock);
  if (redwarf__server.is_inherited) {
    redwarf__server.is_inherited = false;
    redwarf__drop_images();
    redwarf__tell("in this child process, only modules that are opened after the fork have debug information");
  }
  if (!module) module = ++redwarf__server.last_module;
  if (redwarf_enabled() && module > redwarf__server.last_inherited) {
    redwarf__server.failure[0] = '\0';
    is_done = (redwarf__server.is_running || redwarf__start()) && redwarf__exchange(verb, module, parts, count);
    if (redwarf__server.failure[0]) redwarf__give_up();
  }
  pthread_mutex_unlock(&redwarf__request_lock);
  pthread_setcancelstate(cancel_state, NULL);
  errno = saved_errno;
  return is_done ? module : 0;
}

static struct redwarf__part redwarf__text(const char *text) {
  struct redwarf__part part = {text, text ? strlen(text) : 0};
  return part;
}

static bool redwarf__change(const char *verb, redwarf_module module, const char *json) {
  struct redwarf__part part;
  if (!module || !redwarf_enabled()) return false;
  part = redwarf__text(json);
  return redwarf__request(verb, module, &part, 1) != 0;
}

static void redwarf__move_state(int from, int to) {
  __atomic_compare_exchange_n(&redwarf__state, &from, to, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

bool redwarf_enabled(void) {
  if (__atomic_load_n(&redwarf__state, __ATOMIC_ACQUIRE) == REDWARF__UNDECIDED)
    redwarf__move_state(REDWARF__UNDECIDED, redwarf__requested_command() ? REDWARF__ON : REDWARF__OFF);
  return __atomic_load_n(&redwarf__state, __ATOMIC_ACQUIRE) == REDWARF__ON;
}

void redwarf_enable(const char *command) {
  __atomic_store_n(&redwarf__command, command, __ATOMIC_RELEASE);
  redwarf__move_state(REDWARF__UNDECIDED, REDWARF__ON);
  redwarf__move_state(REDWARF__OFF, REDWARF__ON);
}

void redwarf_on_message(void (*report)(const char *text)) {
  __atomic_store_n(&redwarf__report, report, __ATOMIC_RELEASE);
}

redwarf_module redwarf_open(const void *wasm, size_t size, const char *path, const char *map) {
  struct redwarf__part parts[3] = {{wasm, size}, {NULL, 0}, {NULL, 0}};
  if (!redwarf_enabled()) return 0;
  parts[1] = redwarf__text(map);
  parts[2] = redwarf__text(path);
  return redwarf__request("open", 0, parts, 3);
}

bool redwarf_add(redwarf_module module, const char *code) { return redwarf__change("add", module, code); }

bool redwarf_replace(redwarf_module module, const char *code) { return redwarf__change("replace", module, code); }

bool redwarf_remove(redwarf_module module, const void *address) {
  char list[32];
  if (!module) return false;
  snprintf(list, sizeof list, "[%" PRIuPTR "]", (uintptr_t)address);
  return redwarf__change("remove", module, list);
}

bool redwarf_close(redwarf_module module) {
  return module && redwarf_enabled() && redwarf__request("close", module, NULL, 0);
}

#endif
#endif
