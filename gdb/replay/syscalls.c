#include "gdb/replay/syscalls.h"

#include <support/util.h>

#include <inttypes.h>

/* The names of x86-64's two ranges of numbers, in order. */
enum {
	FIRST_HIGH_NUMBER = 424
};

static const char low_names[] =
	"read write open close stat fstat lstat poll lseek mmap mprotect munmap brk rt_sigaction "
	"rt_sigprocmask rt_sigreturn ioctl pread64 pwrite64 readv writev access pipe select "
	"sched_yield mremap msync mincore madvise shmget shmat shmctl dup dup2 pause nanosleep "
	"getitimer alarm setitimer getpid sendfile socket connect accept sendto recvfrom sendmsg "
	"recvmsg shutdown bind listen getsockname getpeername socketpair setsockopt getsockopt "
	"clone fork vfork execve exit wait4 kill uname semget semop semctl shmdt msgget msgsnd "
	"msgrcv msgctl fcntl flock fsync fdatasync truncate ftruncate getdents getcwd chdir "
	"fchdir rename mkdir rmdir creat link unlink symlink readlink chmod fchmod chown fchown "
	"lchown umask gettimeofday getrlimit getrusage sysinfo times ptrace getuid syslog getgid "
	"setuid setgid geteuid getegid setpgid getppid getpgrp setsid setreuid setregid "
	"getgroups setgroups setresuid getresuid setresgid getresgid getpgid setfsuid setfsgid "
	"getsid capget capset rt_sigpending rt_sigtimedwait rt_sigqueueinfo rt_sigsuspend "
	"sigaltstack utime mknod uselib personality ustat statfs fstatfs sysfs getpriority "
	"setpriority sched_setparam sched_getparam sched_setscheduler sched_getscheduler "
	"sched_get_priority_max sched_get_priority_min sched_rr_get_interval mlock munlock "
	"mlockall munlockall vhangup modify_ldt pivot_root _sysctl prctl arch_prctl adjtimex "
	"setrlimit chroot sync acct settimeofday mount umount2 swapon swapoff reboot sethostname "
	"setdomainname iopl ioperm create_module init_module delete_module get_kernel_syms "
	"query_module quotactl nfsservctl getpmsg putpmsg afs_syscall tuxcall security gettid "
	"readahead setxattr lsetxattr fsetxattr getxattr lgetxattr fgetxattr listxattr "
	"llistxattr flistxattr removexattr lremovexattr fremovexattr tkill time futex "
	"sched_setaffinity sched_getaffinity set_thread_area io_setup io_destroy io_getevents "
	"io_submit io_cancel get_thread_area lookup_dcookie epoll_create epoll_ctl_old "
	"epoll_wait_old remap_file_pages getdents64 set_tid_address restart_syscall semtimedop "
	"fadvise64 timer_create timer_settime timer_gettime timer_getoverrun timer_delete "
	"clock_settime clock_gettime clock_getres clock_nanosleep exit_group epoll_wait "
	"epoll_ctl tgkill utimes vserver mbind set_mempolicy get_mempolicy mq_open mq_unlink "
	"mq_timedsend mq_timedreceive mq_notify mq_getsetattr kexec_load waitid add_key "
	"request_key keyctl ioprio_set ioprio_get inotify_init inotify_add_watch "
	"inotify_rm_watch migrate_pages openat mkdirat mknodat fchownat futimesat newfstatat "
	"unlinkat renameat linkat symlinkat readlinkat fchmodat faccessat pselect6 ppoll unshare "
	"set_robust_list get_robust_list splice tee sync_file_range vmsplice move_pages "
	"utimensat epoll_pwait signalfd timerfd_create eventfd fallocate timerfd_settime "
	"timerfd_gettime accept4 signalfd4 eventfd2 epoll_create1 dup3 pipe2 inotify_init1 "
	"preadv pwritev rt_tgsigqueueinfo perf_event_open recvmmsg fanotify_init fanotify_mark "
	"prlimit64 name_to_handle_at open_by_handle_at clock_adjtime syncfs sendmmsg setns "
	"getcpu process_vm_readv process_vm_writev kcmp finit_module sched_setattr sched_getattr "
	"renameat2 seccomp getrandom memfd_create kexec_file_load bpf execveat userfaultfd "
	"membarrier mlock2 copy_file_range preadv2 pwritev2 pkey_mprotect pkey_alloc pkey_free "
	"statx io_pgetevents rseq ";
static const char high_names[] =
	"pidfd_send_signal io_uring_setup io_uring_enter io_uring_register open_tree move_mount "
	"fsopen fsconfig fsmount fspick pidfd_open clone3 close_range openat2 pidfd_getfd "
	"faccessat2 process_madvise epoll_pwait2 mount_setattr quotactl_fd "
	"landlock_create_ruleset landlock_add_rule landlock_restrict_self memfd_secret "
	"process_mrelease futex_waitv set_mempolicy_home_node ";

void text_add_syscall(struct text *text, uint32_t number)
{
	const bool is_high = number >= FIRST_HIGH_NUMBER;
	const char *name = is_high ? high_names : low_names;

	for (uint32_t left = number - (is_high ? FIRST_HIGH_NUMBER : 0); left && *name; left--)
		name = strchr(name, ' ') + 1;
	if (*name)
		text_printf(text, "the system call %.*s", (int)strcspn(name, " "), name);
	else
		text_printf(text, "the system call %" PRIu32, number);
}

static bool is_syscall(struct bt_index *index, struct bt_position position)
{
	const struct bt_point point = bt_index_point(index, position);

	return point.closes_run && point.run.kind == BT_KIND_SYSCALL && point.run.size != 1;
}

static bool is_caught(const struct replay *replay, uint32_t number)
{
	vec_each(caught, &replay->caught_syscalls)
		if (*caught == number)
			return true;
	return !replay->caught_syscalls.count;
}

/* The stretch of a thread's history that one resume passes. It includes its end. */
struct stretch {
	enum bt_direction direction;
	struct bt_position start;
	bool includes_start;
	struct stop end;
};

static bool holds(struct bt_index *index, const struct stretch *stretch,
		  struct bt_position position)
{
	const int from_start = compare_positions(index, position, stretch->start);
	const int from_end = compare_positions(index, position, stretch->end.where.position);

	return (from_start ? from_start * stretch->direction > 0 : stretch->includes_start) &&
	       (from_end ? from_end * stretch->direction < 0
			 : stretch->end.reason != STOP_BREAKPOINT);
}

/*
 * Ends the stretch at the entry to the call at `call` or at the return from it, if it holds either.
 * A call of unknown number stops only once, since it may not be one that the user asked for.
 */
static bool cut_at_call(struct replay *replay, struct stretch *stretch, struct bt_position call)
{
	struct bt_position after = call;
	uint32_t number = 0;
	const bool is_known = replay->values && bt_values_syscall(replay->values, call, &number);
	const bool has_entry = holds(replay->index, stretch, call);
	const bool has_return =
		is_known &&
		bt_index_step(replay->index, &after, BT_FORWARD, NULL) == BT_STEP_JOINED &&
		holds(replay->index, stretch, after);

	if ((is_known && !is_caught(replay, number)) || !(has_entry || has_return))
		return false;
	if (has_return && (!has_entry || stretch->direction == BT_BACKWARD))
		stretch->end = stop_at(STOP_SYSCALL_RETURN, stretch->end.thread, after);
	else
		stretch->end = stop_at(is_known ? STOP_SYSCALL_ENTRY : STOP_UNKNOWN_SYSCALL,
				       stretch->end.thread, call);
	stretch->end.syscall = number;
	return true;
}

struct stop stop_at_syscall(struct replay *replay, const struct resume_request *request,
			    struct bt_position from, struct stop planned)
{
	const enum bt_direction direction = request->direction;
	const struct bt_search search = { .direction = direction,
					  .marks = BT_MARK_SYSCALL,
					  .progress = request->progress,
					  .context = request->context };
	struct stretch stretch = { direction, from,
				   direction == BT_FORWARD && !request->steps &&
					   planned.thread->is_unreported,
				   planned };
	struct bt_position call = from;

	if (!replay->catches_syscalls || planned.reason == STOP_INTERRUPTED)
		return planned;
	/* The stretch may begin at the return from a call that lies just before it. */
	if (direction == BT_FORWARD)
		bt_index_step(replay->index, &call, BT_BACKWARD, NULL);
	if (is_syscall(replay->index, call) && cut_at_call(replay, &stretch, call))
		return stretch.end;
	for (;;) {
		const enum bt_found found = replay_find_mark(replay->index, &search, call, &call);

		if (found == BT_FOUND_INTERRUPTED)
			return stop_interrupted(planned.thread);
		if (found != BT_FOUND_MARK || cut_at_call(replay, &stretch, call) ||
		    compare_positions(replay->index, call, planned.where.position) * direction >= 0)
			return stretch.end;
	}
}
