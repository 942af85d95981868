//! System calls that a command may not make.

use std::collections::BTreeMap;
use std::ffi::c_int;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::Error;

/// Calls that reach past the sandbox: the kernel's keyring, ways round this filter and round path checks,
/// and administration.
const FORBIDDEN: &[i64] = &[
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_io_uring_setup,
    libc::SYS_open_by_handle_at,
    libc::SYS_bpf,
    libc::SYS_userfaultfd,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_move_mount,
    libc::SYS_mount_setattr,
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_kexec_load,
];

/// What a worker is also refused: sockets, new processes, other processes, memory that its limit does not
/// count, and the changes to a file's metadata that Landlock leaves open.
#[rustfmt::skip]
const FORBIDDEN_TO_WORKERS: &[i64] = &[
    libc::SYS_socket, libc::SYS_unshare, libc::SYS_setns,
    libc::SYS_ptrace, libc::SYS_process_vm_readv, libc::SYS_process_vm_writev, libc::SYS_pidfd_open,
    libc::SYS_setpriority, libc::SYS_sched_setaffinity, libc::SYS_sched_setscheduler, libc::SYS_sched_setattr,
    libc::SYS_sched_setparam, libc::SYS_ioprio_set,
    libc::SYS_memfd_create, libc::SYS_shmget, libc::SYS_shmat, libc::SYS_shmctl, libc::SYS_mq_open,
    libc::SYS_msgget, libc::SYS_msgsnd, libc::SYS_msgrcv, libc::SYS_msgctl,
    libc::SYS_semget, libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_semctl,
    libc::SYS_fchmod, libc::SYS_fchmodat, libc::SYS_fchown, libc::SYS_fchownat, libc::SYS_utimensat,
    libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr,
    libc::SYS_removexattr, libc::SYS_lremovexattr, libc::SYS_fremovexattr,
    FCHMODAT2, SETXATTRAT, REMOVEXATTRAT, FILE_SETATTR,
];

/// The older forms of the same, which later architectures lack.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER_FORMS: &[i64] = &[
    libc::SYS_fork, libc::SYS_vfork, libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown,
    libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_FORMS: &[i64] = &[];

// Too new for libc to name, and the same on every architecture.
const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;
const FILE_SETATTR: i64 = 469;

/// On x86-64, this bit selects a second table of the same calls.
const X32: i64 = 0x4000_0000;

const TIOCSTI: c_int = 0x5412;

/// Calls, each refused when any of its rules matches, or always if it has none.
type Calls = BTreeMap<i64, Vec<SeccompRule>>;

/// The filter for inside bubblewrap, whose namespaces see to the rest.
pub(super) fn for_bubblewrap() -> Result<BpfProgram, Error> {
    always_refused()
        .and_then(|calls| compile(calls, libc::EPERM))
        .map_err(|error| Error::Launch(error.to_string()))
}

/// The filters that close what Landlock leaves open at version `abi`.
pub(super) fn for_landlock(abi: i64, network: bool) -> Result<Vec<BpfProgram>, Error> {
    let filters = || {
        let mut filters = vec![compile(refused_at(abi)?, libc::EPERM)?];
        if !network {
            // The error of a machine that is offline, which programs expect and which we can recognise.
            let internet = vec![rule([is(0, libc::AF_INET)])?, rule([is(0, libc::AF_INET6)])?];
            filters.push(compile(Calls::from([(libc::SYS_socket, internet)]), libc::ENETUNREACH)?);
        }
        Ok(filters)
    };
    filters().map_err(|error: BackendError| Error::Launch(error.to_string()))
}

/// The filters that a worker gets on top of a command's, under Landlock `abi`.
pub(super) fn for_worker(abi: i64) -> Result<Vec<BpfProgram>, Error> {
    let filters = || {
        let has =
            |argument, flags: c_int| (argument, SeccompCmpOp::MaskedEq(flags.cast_unsigned().into()), flags);
        let signals = [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo];
        let refused =
            FORBIDDEN_TO_WORKERS.iter().chain(OLDER_FORMS).chain(signals.iter().filter(|_| abi < 6));
        let mut calls: Calls = refused.map(|call| (*call, Vec::new())).collect();
        let not_a_thread = (0, SeccompCmpOp::MaskedEq(libc::CLONE_THREAD.cast_unsigned().into()), 0);
        let uncounted = [libc::MAP_SHARED | libc::MAP_ANONYMOUS, libc::MAP_GROWSDOWN];
        calls.extend([
            (libc::SYS_clone, vec![rule([not_a_thread])?]),
            (libc::SYS_prlimit64, vec![rule([(0, SeccompCmpOp::Ne, 0)])?]),
            (libc::SYS_mmap, vec![rule([has(3, uncounted[0])])?, rule([has(3, uncounted[1])])?]),
        ]);
        // A filter cannot see the flags of `clone3`. Told that it does not exist, libc turns to `clone`.
        let absent = Calls::from([(libc::SYS_clone3, Vec::new())]);
        Ok(vec![compile(calls, libc::EPERM)?, compile(absent, libc::ENOSYS)?])
    };
    filters().map_err(|error: BackendError| Error::Launch(error.to_string()))
}

fn always_refused() -> Result<Calls, BackendError> {
    let mut calls: Calls = FORBIDDEN.iter().map(|call| (*call, Vec::new())).collect();
    calls.insert(libc::SYS_ioctl, vec![rule([is(1, TIOCSTI)])?]);
    // Other families, such as vsock, are not held by a network namespace.
    let ordinary = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    calls.insert(libc::SYS_socket, vec![rule(ordinary.map(|family| (0, SeccompCmpOp::Ne, family)))?]);
    Ok(calls)
}

fn refused_at(abi: i64) -> Result<Calls, BackendError> {
    let mut calls = always_refused()?;
    let mut refuse = |call, rule| calls.entry(call).or_default().push(rule);
    if abi < 9 {
        // Any Unix socket could be reached: Docker's, the SSH agent's, the desktop's.
        refuse(libc::SYS_socket, rule([is(0, libc::AF_UNIX)])?);
        refuse(libc::SYS_socketpair, rule([(1, SeccompCmpOp::MaskedEq(0xf), libc::SOCK_DGRAM)])?);
    }
    if abi < 6 {
        refuse(libc::SYS_kill, rule([is(0, -1)])?);
    }
    if abi < 3 {
        // Any file could be emptied.
        let mask = u64::from((libc::O_ACCMODE | libc::O_TRUNC).cast_unsigned());
        refuse(libc::SYS_openat, rule([(2, SeccompCmpOp::MaskedEq(mask), libc::O_TRUNC)])?);
        #[cfg(target_arch = "x86_64")]
        refuse(libc::SYS_open, rule([(1, SeccompCmpOp::MaskedEq(mask), libc::O_TRUNC)])?);
        calls.extend([(libc::SYS_truncate, Vec::new()), (libc::SYS_openat2, Vec::new())]);
    }
    Ok(calls)
}

/// An argument's index, a comparison and a value.
type Condition = (u8, SeccompCmpOp, c_int);

fn is(argument: u8, value: c_int) -> Condition {
    (argument, SeccompCmpOp::Eq, value)
}

fn rule(conditions: impl IntoIterator<Item = Condition>) -> Result<SeccompRule, BackendError> {
    let conditions = conditions.into_iter().map(|(argument, comparison, value)| {
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value.cast_unsigned().into())
    });
    SeccompRule::new(conditions.collect::<Result<_, _>>()?)
}

fn compile(mut calls: Calls, errno: c_int) -> Result<BpfProgram, BackendError> {
    if cfg!(target_arch = "x86_64") {
        let twins: Vec<_> = calls.keys().map(|call| (call | X32, Vec::new())).collect();
        calls.extend(twins);
    }
    let refuse = SeccompAction::Errno(errno.cast_unsigned());
    SeccompFilter::new(calls, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()
}

/// A program as the kernel's `sock_filter` array, which is how bubblewrap takes it.
pub(super) fn to_bytes(program: &BpfProgram) -> Vec<u8> {
    let instructions = program
        .iter()
        .map(|step| [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat());
    instructions.flatten().collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::{UnixDatagram, UnixStream};

    use super::*;

    #[test]
    fn old_kernels_lose_unix_sockets_and_truncation_but_keep_stream_pairs() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "kept").unwrap();
        // A filter binds only the thread that applies it.
        let confined = || {
            for filter in for_landlock(1, false).unwrap() {
                seccompiler::apply_filter(&filter).unwrap();
            }
            assert!(UnixDatagram::unbound().is_err() && UnixDatagram::pair().is_err());
            assert!(UnixStream::pair().is_ok());
            assert!(
                rustix::fs::open(file.path(), rustix::fs::OFlags::TRUNC, rustix::fs::Mode::empty()).is_err()
            );
        };
        std::thread::scope(|scope| scope.spawn(confined).join().unwrap());
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "kept");
    }
}
