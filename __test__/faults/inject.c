// Runs a program, and disturbs one of the system calls with which it or its children change files.
//
//   inject <directory> <step> <kill|full|io|denied> <program> [argument...]
//
// Calls that change something below <directory> are counted from 1, and each is named on descriptor 3.
// Step 0 disturbs none. The kernel reports the calls, so those that bypass the C library count too.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

// Which arguments hold a descriptor, a path and open flags; -1 for none.
struct call {
  int number;
  const char *name;
  int fd, path, flags;
  int takes_space;
};

#define CALL(name, ...) {SYS_##name, #name, __VA_ARGS__}
static const struct call CALLS[] = {
    CALL(openat, 0, 1, 2, 1),       CALL(write, 0, -1, -1, 1),     CALL(writev, 0, -1, -1, 1),
    CALL(pwrite64, 0, -1, -1, 1),   CALL(sendfile, 0, -1, -1, 1),  CALL(copy_file_range, 2, -1, -1, 1),
    CALL(ftruncate, 0, -1, -1, 0),  CALL(fsync, 0, -1, -1, 1),     CALL(fdatasync, 0, -1, -1, 1),
    CALL(fchmod, 0, -1, -1, 0),     CALL(fchmodat, 0, 1, -1, 0),   CALL(mkdirat, 0, 1, -1, 1),
    CALL(unlinkat, 0, 1, -1, 0),    CALL(renameat2, 2, 3, -1, 1),  CALL(linkat, 2, 3, -1, 1),
    CALL(symlinkat, 1, 2, -1, 1),   CALL(renameat, 2, 3, -1, 1),
#ifdef SYS_open
    CALL(open, -1, 0, 1, 1),        CALL(chmod, -1, 0, -1, 0),     CALL(mkdir, -1, 0, -1, 1),
    CALL(rmdir, -1, 0, -1, 0),      CALL(unlink, -1, 0, -1, 0),    CALL(rename, -1, 1, -1, 1),
    CALL(link, -1, 1, -1, 1),       CALL(symlink, -1, 1, -1, 1),
#endif
};
#define COUNT (sizeof CALLS / sizeof *CALLS)

static const char *directory, *fault;
static long chosen;
static int listener;
static volatile pid_t program;
static sem_t ready;

static int is_fault(const char *name) { return strcmp(fault, name) == 0; }

// Whether the call changes something in the directory. If so, `path` names it.
static int changes_files(const struct call *call, const struct seccomp_notif *made, char *path) {
  const __u64 *args = made->data.args;
  if (call->flags >= 0 && !(args[call->flags] & (O_WRONLY | O_RDWR | O_CREAT))) return 0;
  char given[PATH_MAX] = "", base[PATH_MAX] = "", link[64];
  if (call->path >= 0) {
    struct iovec here = {given, PATH_MAX - 1}, there = {(void *)args[call->path], PATH_MAX - 1};
    process_vm_readv(made->pid, &here, 1, &there, 1, 0);
  }
  if (given[0] != '/') {
    int fd = call->fd < 0 ? AT_FDCWD : (int)args[call->fd];
    sprintf(link, fd == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d", made->pid, fd);
    if (readlink(link, base, PATH_MAX - 1) < 0) return 0;
  }
  sprintf(path, "%s%s%s", base, base[0] && given[0] ? "/" : "", given);
  return strncmp(path, directory, strlen(directory)) == 0;
}

static void *supervise(void *unused) {
  sem_wait(&ready);
  for (long step = 0;;) {
    struct seccomp_notif made = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &made) != 0) continue;
    const struct call *call = CALLS;
    while (call->number != made.data.nr) call++;

    int error = 0;
    char path[2 * PATH_MAX];
    if (changes_files(call, &made, path)) {
      dprintf(3, "%s %s\n", call->name, path + strlen(directory));
      // A disk stays full, while the other faults happen once.
      if (++step >= chosen && chosen > 0 && is_fault("full") && call->takes_space) error = ENOSPC;
      if (step == chosen && is_fault("io")) error = EIO;
      if (step == chosen && is_fault("denied")) error = EACCES;
      if (step == chosen && is_fault("kill")) {
        while (!program) sched_yield();
        kill(program, SIGKILL);
      }
    }
    struct seccomp_notif_resp answer = {
        .id = made.id, .error = -error, .flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
  return unused;
}

// The filter binds this thread and what it starts, not the supervisor.
static int watch_calls(void) {
  struct sock_filter rules[COUNT + 3] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  for (size_t at = 0; at < COUNT; at++)
    rules[at + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, CALLS[at].number, COUNT - at, 0);
  rules[COUNT + 1] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
  rules[COUNT + 2] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF);
  struct sock_fprog filter = {COUNT + 3, rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
}

int main(int argc, char **argv) {
  if (argc < 5) return 125;
  directory = argv[1], chosen = atol(argv[2]), fault = argv[3];
  fcntl(3, F_SETFD, FD_CLOEXEC);
  sem_init(&ready, 0, 0);
  pthread_t supervisor;
  pthread_create(&supervisor, NULL, supervise, NULL);
  if ((listener = watch_calls()) < 0) return perror("seccomp, which needs Linux 5.5"), 125;
  sem_post(&ready);

  // A `git` that outlives a killed program is waited for too.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t child = fork();
  if (child == 0) execv(argv[4], argv + 4), _exit(125);
  program = child;
  int status = 0;
  waitpid(child, &status, 0);
  while (wait(NULL) > 0) {}
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
