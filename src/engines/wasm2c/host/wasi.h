/* WASI preview 1 for a command-line program. `glue.ts` reads the prototypes below to learn what the host offers. */
#ifndef REDWARF_WASI_H
#define REDWARF_WASI_H

#define _GNU_SOURCE
#include <stddef.h>
#include <stdint.h>

typedef uint32_t u32;
typedef uint64_t u64;

u32 wasi_args_get(u32 pointers, u32 text);
u32 wasi_args_sizes_get(u32 count, u32 size);
u32 wasi_clock_res_get(u32 clock, u32 result);
u32 wasi_clock_time_get(u32 clock, u64 precision, u32 result);
u32 wasi_environ_get(u32 pointers, u32 text);
u32 wasi_environ_sizes_get(u32 count, u32 size);
u32 wasi_poll_oneoff(u32 subscriptions, u32 events, u32 count, u32 result);
void wasi_proc_exit(u32 status);
u32 wasi_random_get(u32 buffer, u32 size);
u32 wasi_sched_yield(void);

u32 wasi_fd_advise(u32 fd, u64 offset, u64 size, u32 advice);
u32 wasi_fd_allocate(u32 fd, u64 offset, u64 size);
u32 wasi_fd_close(u32 fd);
u32 wasi_fd_datasync(u32 fd);
u32 wasi_fd_fdstat_get(u32 fd, u32 result);
u32 wasi_fd_fdstat_set_flags(u32 fd, u32 flags);
u32 wasi_fd_fdstat_set_rights(u32 fd, u64 rights, u64 inherited);
u32 wasi_fd_filestat_get(u32 fd, u32 result);
u32 wasi_fd_filestat_set_size(u32 fd, u64 size);
u32 wasi_fd_filestat_set_times(u32 fd, u64 accessed, u64 modified, u32 flags);
u32 wasi_fd_pread(u32 fd, u32 buffers, u32 count, u64 offset, u32 result);
u32 wasi_fd_prestat_dir_name(u32 fd, u32 buffer, u32 size);
u32 wasi_fd_prestat_get(u32 fd, u32 result);
u32 wasi_fd_pwrite(u32 fd, u32 buffers, u32 count, u64 offset, u32 result);
u32 wasi_fd_read(u32 fd, u32 buffers, u32 count, u32 result);
u32 wasi_fd_readdir(u32 fd, u32 buffer, u32 size, u64 cookie, u32 result);
u32 wasi_fd_renumber(u32 from, u32 to);
u32 wasi_fd_seek(u32 fd, u64 offset, u32 whence, u32 result);
u32 wasi_fd_sync(u32 fd);
u32 wasi_fd_tell(u32 fd, u32 result);
u32 wasi_fd_write(u32 fd, u32 buffers, u32 count, u32 result);
u32 wasi_sock_accept(u32 fd, u32 flags, u32 result);
u32 wasi_sock_recv(u32 fd, u32 buffers, u32 count, u32 flags, u32 result, u32 result_flags);
u32 wasi_sock_send(u32 fd, u32 buffers, u32 count, u32 flags, u32 result);
u32 wasi_sock_shutdown(u32 fd, u32 how);

u32 wasi_path_create_directory(u32 fd, u32 path, u32 length);
u32 wasi_path_filestat_get(u32 fd, u32 lookup, u32 path, u32 length, u32 result);
u32 wasi_path_filestat_set_times(u32 fd, u32 lookup, u32 path, u32 length, u64 accessed, u64 modified, u32 flags);
u32 wasi_path_link(u32 fd, u32 lookup, u32 path, u32 length, u32 new_fd, u32 new_path, u32 new_length);
u32 wasi_path_open(u32 fd, u32 lookup, u32 path, u32 length, u32 how, u64 rights, u64 inherited, u32 flags, u32 result);
u32 wasi_path_readlink(u32 fd, u32 path, u32 length, u32 buffer, u32 size, u32 result);
u32 wasi_path_remove_directory(u32 fd, u32 path, u32 length);
u32 wasi_path_rename(u32 fd, u32 path, u32 length, u32 new_fd, u32 new_path, u32 new_length);
u32 wasi_path_symlink(u32 target, u32 target_length, u32 fd, u32 path, u32 length);
u32 wasi_path_unlink_file(u32 fd, u32 path, u32 length);

/* From the glue that is written for each module. The lists end with NULL. */
extern const char *const guest_name;
extern const char *const guest_environment[];
/* Pairs of a host folder and the guest's name for it. */
extern const char *const guest_folders[];
uint8_t *guest_memory(u64 *size);
void guest_grow(u32 pages);
int guest_run(void);

/* For the glue. `place_arguments` puts a C `argv` in pages of its own, and returns its address. */
extern int argument_count;
u32 place_arguments(void);
void redwarf_exit_on_trap(u32 trap);

/* Shared by the host's files. */
#define NANOSECONDS 1000000000
enum { WASI_EBADF = 8, WASI_EINVAL = 28, WASI_ENOTSOCK = 57, WASI_ENOTCAPABLE = 76 };
enum { RIGHT_TO_READ = 1 << 1, RIGHT_TO_WRITE = 1 << 6 };
struct stat;
struct timespec;

/* The host address of guest bytes. A range outside linear memory is a trap. */
void *guest_bytes(u32 address, u64 size);
u64 guest_load(u32 address, size_t size);
void guest_store(u32 address, u64 value, size_t size);
/* The WASI error for a system call's return value and `errno`. */
u32 wasi_status(long returned);
/* -1 for a descriptor that the guest does not have. */
int host_fd(u32 fd);
u32 add_descriptor(int host, const char *folder_name);
int host_fd_flags(u32 flags);
void host_times(struct timespec *times, u64 accessed, u64 modified, u32 flags);
void store_filestat(u32 address, const struct stat *status);

#endif
