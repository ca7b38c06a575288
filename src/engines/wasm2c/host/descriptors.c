/* The guest's open files. */
#include "wasi.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { DIRENT_SIZE = 24, RIGHT_TO_SEEK = 1 << 2, RIGHT_TO_TELL = 1 << 5, RIGHT_TO_LIST = 1 << 14, ALL_RIGHTS = (1 << 30) - 1 };
/* In the order of WASI's flag bits. */
static const int FD_FLAGS[] = {O_APPEND, O_DSYNC, O_NONBLOCK, O_RSYNC, O_SYNC};
#define FD_FLAG_COUNT (sizeof FD_FLAGS / sizeof *FD_FLAGS)

static struct descriptor {
  int host;
  /* Set for a folder that was granted at the start. */
  const char *folder_name;
} *descriptors;
static u32 descriptor_count;

int host_fd(u32 fd) { return fd < descriptor_count ? descriptors[fd].host : -1; }

u32 add_descriptor(int host, const char *folder_name) {
  u32 fd = 0;
  while (host_fd(fd) >= 0) fd++;
  if (fd == descriptor_count) descriptors = realloc(descriptors, ++descriptor_count * sizeof *descriptors);
  descriptors[fd] = (struct descriptor){host, folder_name};
  return fd;
}

u32 wasi_fd_close(u32 fd) {
  if (host_fd(fd) < 0) return WASI_EBADF;
  int host = descriptors[fd].host;
  descriptors[fd] = (struct descriptor){-1, NULL};
  return wasi_status(close(host));
}

u32 wasi_fd_renumber(u32 from, u32 to) {
  if (host_fd(from) < 0 || host_fd(to) < 0) return WASI_EBADF;
  if (from == to) return 0;
  wasi_fd_close(to);
  descriptors[to] = descriptors[from];
  descriptors[from] = (struct descriptor){-1, NULL};
  return 0;
}

static const char *folder_name(u32 fd) { return fd < descriptor_count ? descriptors[fd].folder_name : NULL; }

u32 wasi_fd_prestat_get(u32 fd, u32 result) {
  if (!folder_name(fd)) return WASI_EBADF;
  guest_store(result, 0, 4);
  guest_store(result + 4, strlen(folder_name(fd)), 4);
  return 0;
}

u32 wasi_fd_prestat_dir_name(u32 fd, u32 buffer, u32 size) {
  if (!folder_name(fd)) return WASI_EBADF;
  strncpy(guest_bytes(buffer, size), folder_name(fd), size);
  return 0;
}

static u32 store_result(u32 address, long returned, size_t size) {
  if (returned >= 0) guest_store(address, returned, size);
  return wasi_status(returned);
}

static struct iovec vectors[IOV_MAX];

/* Fills `vectors` and returns how many there are. */
static int load_vectors(u32 buffers, u32 count) {
  if (count > IOV_MAX) count = IOV_MAX;
  for (u32 i = 0; i < count; i++, buffers += 8) {
    u32 size = guest_load(buffers + 4, 4);
    vectors[i] = (struct iovec){guest_bytes(guest_load(buffers, 4), size), size};
  }
  return count;
}

u32 wasi_fd_read(u32 fd, u32 buffers, u32 count, u32 result) {
  return store_result(result, readv(host_fd(fd), vectors, load_vectors(buffers, count)), 4);
}

u32 wasi_fd_write(u32 fd, u32 buffers, u32 count, u32 result) {
  return store_result(result, writev(host_fd(fd), vectors, load_vectors(buffers, count)), 4);
}

u32 wasi_fd_pread(u32 fd, u32 buffers, u32 count, u64 offset, u32 result) {
  return store_result(result, preadv(host_fd(fd), vectors, load_vectors(buffers, count), offset), 4);
}

u32 wasi_fd_pwrite(u32 fd, u32 buffers, u32 count, u64 offset, u32 result) {
  return store_result(result, pwritev(host_fd(fd), vectors, load_vectors(buffers, count), offset), 4);
}

u32 wasi_fd_seek(u32 fd, u64 offset, u32 whence, u32 result) {
  return whence > SEEK_END ? WASI_EINVAL : store_result(result, lseek(host_fd(fd), offset, whence), 8);
}

u32 wasi_fd_tell(u32 fd, u32 result) { return wasi_fd_seek(fd, 0, SEEK_CUR, result); }
u32 wasi_fd_sync(u32 fd) { return wasi_status(fsync(host_fd(fd))); }
u32 wasi_fd_datasync(u32 fd) { return wasi_status(fdatasync(host_fd(fd))); }
u32 wasi_fd_filestat_set_size(u32 fd, u64 size) { return wasi_status(ftruncate(host_fd(fd), size)); }
u32 wasi_fd_advise(u32 fd, u64 offset, u64 size, u32 advice) { return host_fd(fd) < 0 ? WASI_EBADF : 0; }
u32 wasi_fd_fdstat_set_rights(u32 fd, u64 rights, u64 inherited) { return host_fd(fd) < 0 ? WASI_EBADF : 0; }

u32 wasi_fd_allocate(u32 fd, u64 offset, u64 size) {
  errno = posix_fallocate(host_fd(fd), offset, size);
  return wasi_status(-errno);
}

/* The guest is given no sockets. */
static u32 no_socket(u32 fd) { return host_fd(fd) < 0 ? WASI_EBADF : WASI_ENOTSOCK; }
u32 wasi_sock_accept(u32 fd, u32 flags, u32 result) { return no_socket(fd); }
u32 wasi_sock_recv(u32 fd, u32 buffers, u32 count, u32 flags, u32 result, u32 result_flags) { return no_socket(fd); }
u32 wasi_sock_send(u32 fd, u32 buffers, u32 count, u32 flags, u32 result) { return no_socket(fd); }
u32 wasi_sock_shutdown(u32 fd, u32 how) { return no_socket(fd); }

static u32 file_type(mode_t mode) {
  static const mode_t types[] = {[1] = S_IFBLK, S_IFCHR, S_IFDIR, S_IFREG, [6] = S_IFSOCK, S_IFLNK};
  for (u32 type = 0; type < sizeof types / sizeof *types; type++)
    if (types[type] == (mode & S_IFMT)) return type;
  return 0;
}

int host_fd_flags(u32 flags) {
  int host = 0;
  for (u32 bit = 0; bit < FD_FLAG_COUNT; bit++)
    if (flags >> bit & 1) host |= FD_FLAGS[bit];
  return host;
}

u32 wasi_fd_fdstat_set_flags(u32 fd, u32 flags) { return wasi_status(fcntl(host_fd(fd), F_SETFL, host_fd_flags(flags))); }

u32 wasi_fd_fdstat_get(u32 fd, u32 result) {
  struct stat status;
  if (fstat(host_fd(fd), &status) < 0) return wasi_status(-1);
  u32 host_flags = fcntl(host_fd(fd), F_GETFL), flags = 0;
  for (u32 bit = 0; bit < FD_FLAG_COUNT; bit++) flags |= ((host_flags & FD_FLAGS[bit]) == (u32)FD_FLAGS[bit]) << bit;
  guest_store(result, file_type(status.st_mode) | flags << 16, 8);
  /* A guest learns the access mode from the rights, and knows a terminal as a character device that cannot seek. */
  u32 denied = host_flags & O_RDWR ? 0 : host_flags & O_WRONLY ? RIGHT_TO_READ | RIGHT_TO_LIST : RIGHT_TO_WRITE;
  if (isatty(host_fd(fd))) denied |= RIGHT_TO_SEEK | RIGHT_TO_TELL;
  guest_store(result + 8, ALL_RIGHTS & ~denied, 8);
  guest_store(result + 16, ALL_RIGHTS, 8);
  return 0;
}

static u64 nanoseconds(struct timespec time) { return (u64)time.tv_sec * NANOSECONDS + time.tv_nsec; }

void store_filestat(u32 address, const struct stat *status) {
  u64 fields[] = {status->st_dev,  status->st_ino,              file_type(status->st_mode),  status->st_nlink,
                  status->st_size, nanoseconds(status->st_atim), nanoseconds(status->st_mtim), nanoseconds(status->st_ctim)};
  memcpy(guest_bytes(address, sizeof fields), fields, sizeof fields);
}

u32 wasi_fd_filestat_get(u32 fd, u32 result) {
  struct stat status;
  if (fstat(host_fd(fd), &status) < 0) return wasi_status(-1);
  store_filestat(result, &status);
  return 0;
}

/* Each time has two flag bits: set it as given, or set it to now. */
void host_times(struct timespec *times, u64 accessed, u64 modified, u32 flags) {
  u64 given[] = {accessed, modified};
  for (int i = 0; i < 2; i++, flags >>= 2) {
    times[i].tv_sec = given[i] / NANOSECONDS;
    times[i].tv_nsec = flags & 1 ? (long)(given[i] % NANOSECONDS) : flags & 2 ? UTIME_NOW : UTIME_OMIT;
  }
}

u32 wasi_fd_filestat_set_times(u32 fd, u64 accessed, u64 modified, u32 flags) {
  struct timespec times[2];
  host_times(times, accessed, modified, flags);
  return wasi_status(futimens(host_fd(fd), times));
}

/* Copies what fits. A full buffer tells the guest to ask again. */
static u32 append(u32 buffer, u32 size, u32 used, const void *bytes, u32 count) {
  if (count > size - used) count = size - used;
  memcpy(guest_bytes(buffer + used, count), bytes, count);
  return used + count;
}

u32 wasi_fd_readdir(u32 fd, u32 buffer, u32 size, u64 cookie, u32 result) {
  int copy = openat(host_fd(fd), ".", O_RDONLY | O_DIRECTORY);
  DIR *folder = copy < 0 ? NULL : fdopendir(copy);
  if (!folder) return wasi_status(-1);
  seekdir(folder, cookie);
  u32 used = 0;
  for (struct dirent *entry; used < size && (entry = readdir(folder));) {
    u32 length = strlen(entry->d_name);
    u64 header[] = {telldir(folder), entry->d_ino, length | (u64)file_type(DTTOIF(entry->d_type)) << 32};
    used = append(buffer, size, used, header, DIRENT_SIZE);
    used = append(buffer, size, used, entry->d_name, length);
  }
  closedir(folder);
  guest_store(result, used, 4);
  return 0;
}
