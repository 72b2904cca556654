"""System calls by name, each with its number on x86-64 and on AArch64 (None where it has none)."""

Table = dict[str, tuple[int, int | None]]

# fmt: off
_FILES: Table = {
    "read": (0, 63), "write": (1, 64), "close": (3, 57), "lseek": (8, 62), "pread64": (17, 67),
    "pwrite64": (18, 68), "readv": (19, 65), "writev": (20, 66), "sendfile": (40, 71), "stat": (4, None),
    "fstat": (5, 80), "lstat": (6, None), "newfstatat": (262, 79), "statx": (332, 291), "statfs": (137, 43),
    "fstatfs": (138, 44), "access": (21, None), "faccessat": (269, 48), "faccessat2": (439, 439),
    "getdents64": (217, 61), "getcwd": (79, 17), "chdir": (80, 49), "fchdir": (81, 50),
    "readlink": (89, None), "readlinkat": (267, 78), "mkdir": (83, None), "mkdirat": (258, 34),
    "rmdir": (84, None), "unlink": (87, None), "unlinkat": (263, 35), "rename": (82, None),
    "renameat": (264, 38), "renameat2": (316, 276), "link": (86, None), "linkat": (265, 37),
    "symlink": (88, None), "symlinkat": (266, 36), "ftruncate": (77, 46), "fsync": (74, 82),
    "fdatasync": (75, 83), "umask": (95, 166), "dup": (32, 23), "dup2": (33, None), "dup3": (292, 24),
    "close_range": (436, 436),
}
_MEMORY: Table = {
    "brk": (12, 214), "mmap": (9, 222), "munmap": (11, 215), "mremap": (25, 216), "mprotect": (10, 226),
    "madvise": (28, 233), "msync": (26, 227), "mbind": (237, 235),
}
_WAITING: Table = {
    "pipe": (22, None), "pipe2": (293, 59), "poll": (7, None), "ppoll": (271, 73), "select": (23, None),
    "pselect6": (270, 72), "epoll_create1": (291, 20), "epoll_ctl": (233, 21), "epoll_wait": (232, None),
    "epoll_pwait": (281, 22), "eventfd2": (290, 19), "sendto": (44, 206), "recvfrom": (45, 207),
    "getsockname": (51, 204), "futex": (202, 98), "nanosleep": (35, 101), "clock_nanosleep": (230, 115),
    "pause": (34, None), "sched_yield": (24, 124), "restart_syscall": (219, 128), "wait4": (61, 260),
}
_OWN_PROCESS: Table = {
    "exit": (60, 93), "exit_group": (231, 94), "set_robust_list": (273, 99), "set_tid_address": (218, 96),
    "rseq": (334, 293), "rt_sigaction": (13, 134), "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139),
    "rt_sigpending": (127, 136), "rt_sigtimedwait": (128, 137), "rt_sigsuspend": (130, 133),
    "sigaltstack": (131, 132), "alarm": (37, None), "getitimer": (36, 102), "setitimer": (38, 103),
    "getpid": (39, 172), "getppid": (110, 173), "gettid": (186, 178), "getpgrp": (111, None),
    "getuid": (102, 174), "geteuid": (107, 175), "getgid": (104, 176), "getegid": (108, 177),
    "getrlimit": (97, 163), "getrusage": (98, 165), "times": (100, 153), "sched_getaffinity": (204, 123),
    "getcpu": (309, 168), "uname": (63, 160), "sysinfo": (99, 179), "getrandom": (318, 278),
    "time": (201, None), "gettimeofday": (96, 169), "clock_gettime": (228, 113), "clock_getres": (229, 114),
}
_SIGNALS: Table = {
    "kill": (62, 129), "tkill": (200, 130), "tgkill": (234, 131),
}
_OTHERS: Table = {
    "open": (2, None), "openat": (257, 56), "clone": (56, 220), "socketpair": (53, 199), "ioctl": (16, 29),
    "fcntl": (72, 25), "prlimit64": (302, 261), "prctl": (157, 167), "capset": (126, 91),
    "clone3": (435, 435), "openat2": (437, 437),
}
# fmt: on

COMPUTING = frozenset(_FILES | _MEMORY | _WAITING | _OWN_PROCESS)
"""The calls that reach nothing outside the process but files, which Landlock guards."""
SIGNALS = frozenset(_SIGNALS)

_ALL = _FILES | _MEMORY | _WAITING | _OWN_PROCESS | _SIGNALS | _OTHERS
_COLUMNS = {"x86_64": 0, "aarch64": 1}


def numbers(machine: str) -> dict[str, int]:
    """Empty for a processor that is not in the table."""
    if machine not in _COLUMNS:
        return {}
    return {name: number for name, row in _ALL.items() if (number := row[_COLUMNS[machine]]) is not None}
