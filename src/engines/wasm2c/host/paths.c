/* Calls that name a file. No path leads out of the folder that it starts from. */
#include "wasi.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };
/* When a link at the end of a path is followed. A call that makes or removes the entry itself never does. */
enum follow { BEFORE_A_SLASH, ALWAYS, NEVER };
static enum follow look_up(u32 flags) { return flags & 1 ? ALWAYS : BEFORE_A_SLASH; }

/* A name in a folder that we hold open. */
struct place {
  int folder;
  char name[PATH_MAX];
};

static void release(struct place *place) { close(place->folder); }
#define PLACE(variable) __attribute__((cleanup(release))) struct place variable = {.folder = -1}

static u32 fail(int error) {
  errno = error;
  return wasi_status(-1);
}

static u32 load_path(char *into, u32 path, u32 length) {
  if (length >= PATH_MAX) return fail(ENAMETOOLONG);
  memcpy(into, guest_bytes(path, length), length);
  into[length] = '\0';
  return strlen(into) == length ? 0 : WASI_EINVAL;
}

/* Puts a link's target in place of the first `length` bytes of the name. */
static u32 splice_link(struct place *place, size_t length, char *target, size_t target_length) {
  if (target_length + strlen(place->name + length) >= PATH_MAX) return fail(ENAMETOOLONG);
  strcpy(target + target_length, place->name + length);
  strcpy(place->name, target);
  return 0;
}

/* Walks one name at a time, and follows links itself, so that it sees each step out of the folder. */
static u32 resolve(struct place *place, u32 fd, enum follow follow, u32 path, u32 path_length) {
  u32 error = load_path(place->name, path, path_length);
  if (!error) error = wasi_status(place->folder = dup(host_fd(fd)));
  for (int depth = 0, links = 0; !error;) {
    char first[PATH_MAX], target[PATH_MAX];
    size_t length = strcspn(place->name, "/");
    const char *rest = place->name + length + strspn(place->name + length, "/");
    snprintf(first, sizeof first, "%.*s", (int)length, place->name);
    if (place->name[0] == '/') return WASI_ENOTCAPABLE;

    int follows = *rest || follow == ALWAYS || (follow == BEFORE_A_SLASH && place->name[length] == '/');
    ssize_t target_length = follows ? readlinkat(place->folder, first, target, sizeof target) : -1;
    if (target_length >= 0) {
      error = ++links > MAX_LINKS ? fail(ELOOP) : splice_link(place, length, target, target_length);
      continue;
    }
    depth += strcmp(first, "..") == 0 ? -1 : strcmp(first, ".") != 0;
    if (depth < 0) return WASI_ENOTCAPABLE;
    if (*rest == '\0') return 0;

    int next = openat(place->folder, first, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    error = wasi_status(next);
    close(place->folder);
    place->folder = next;
    memmove(place->name, rest, strlen(rest) + 1);
  }
  return error;
}

u32 wasi_path_open(u32 fd, u32 lookup, u32 path, u32 length, u32 how, u64 rights, u64 inherited, u32 flags, u32 result) {
  PLACE(place);
  int mode = (how & 1 ? O_CREAT : 0) | (how & 2 ? O_DIRECTORY : 0) | (how & 4 ? O_EXCL : 0) | (how & 8 ? O_TRUNC : 0);
  u32 error = resolve(&place, fd, mode & O_CREAT && mode & O_EXCL ? NEVER : look_up(lookup), path, length);
  if (error) return error;
  if (rights & RIGHT_TO_WRITE && !(mode & O_DIRECTORY)) mode |= rights & RIGHT_TO_READ ? O_RDWR : O_WRONLY;
  int host = openat(place.folder, place.name, mode | host_fd_flags(flags) | O_NOFOLLOW, 0666);
  if (host >= 0) guest_store(result, add_descriptor(host, NULL), 4);
  return wasi_status(host);
}

u32 wasi_path_filestat_get(u32 fd, u32 lookup, u32 path, u32 length, u32 result) {
  PLACE(place);
  struct stat status;
  u32 error = resolve(&place, fd, look_up(lookup), path, length)
                  ?: wasi_status(fstatat(place.folder, place.name, &status, AT_SYMLINK_NOFOLLOW));
  if (!error) store_filestat(result, &status);
  return error;
}

u32 wasi_path_filestat_set_times(u32 fd, u32 lookup, u32 path, u32 length, u64 accessed, u64 modified, u32 flags) {
  PLACE(place);
  struct timespec times[2];
  host_times(times, accessed, modified, flags);
  return resolve(&place, fd, look_up(lookup), path, length)
             ?: wasi_status(utimensat(place.folder, place.name, times, AT_SYMLINK_NOFOLLOW));
}

u32 wasi_path_create_directory(u32 fd, u32 path, u32 length) {
  PLACE(place);
  return resolve(&place, fd, NEVER, path, length) ?: wasi_status(mkdirat(place.folder, place.name, 0777));
}

u32 wasi_path_remove_directory(u32 fd, u32 path, u32 length) {
  PLACE(place);
  return resolve(&place, fd, NEVER, path, length) ?: wasi_status(unlinkat(place.folder, place.name, AT_REMOVEDIR));
}

u32 wasi_path_unlink_file(u32 fd, u32 path, u32 length) {
  PLACE(place);
  return resolve(&place, fd, NEVER, path, length) ?: wasi_status(unlinkat(place.folder, place.name, 0));
}

u32 wasi_path_rename(u32 fd, u32 path, u32 length, u32 new_fd, u32 new_path, u32 new_length) {
  PLACE(from);
  PLACE(to);
  return resolve(&from, fd, NEVER, path, length) ?: resolve(&to, new_fd, NEVER, new_path, new_length)
             ?: wasi_status(renameat(from.folder, from.name, to.folder, to.name));
}

u32 wasi_path_link(u32 fd, u32 lookup, u32 path, u32 length, u32 new_fd, u32 new_path, u32 new_length) {
  PLACE(from);
  PLACE(to);
  return resolve(&from, fd, look_up(lookup), path, length) ?: resolve(&to, new_fd, NEVER, new_path, new_length)
             ?: wasi_status(linkat(from.folder, from.name, to.folder, to.name, 0));
}

u32 wasi_path_symlink(u32 target, u32 target_length, u32 fd, u32 path, u32 length) {
  PLACE(place);
  char text[PATH_MAX];
  return load_path(text, target, target_length) ?: resolve(&place, fd, NEVER, path, length)
             ?: wasi_status(symlinkat(text, place.folder, place.name));
}

u32 wasi_path_readlink(u32 fd, u32 path, u32 length, u32 buffer, u32 size, u32 result) {
  PLACE(place);
  u32 error = resolve(&place, fd, BEFORE_A_SLASH, path, length);
  if (error) return error;
  ssize_t used = readlinkat(place.folder, place.name, guest_bytes(buffer, size), size);
  if (used >= 0) guest_store(result, used, 4);
  return wasi_status(used);
}
