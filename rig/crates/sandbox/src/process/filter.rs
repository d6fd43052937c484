//! The system calls that a sandboxed program does not have: those that reach into other processes
//! or deep into the kernel, and those that take memory which no limit counts.

use std::collections::BTreeMap;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

const REFUSED: &[i64] = &[
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_fsopen,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_open_by_handle_at,
    libc::SYS_kexec_load,
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_delete_module,
    libc::SYS_syslog,
    libc::SYS_memfd_create,
    libc::SYS_shmget,
    libc::SYS_msgget,
];
/// On x86-64, each call has a second number with this bit set.
const X32: i64 = 0x4000_0000;

/// For this process and all that it starts. A call fails as if the kernel lacked it, which libraries expect.
pub(super) fn apply() -> Result<(), seccompiler::Error> {
    // A virtual machine's sockets to its host belong to no network namespace.
    let to_the_host =
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_VSOCK as u64)?;
    let always = REFUSED.iter().map(|call| (*call, Vec::new()));
    let rules = always.chain([(libc::SYS_socket, vec![SeccompRule::new(vec![to_the_host])?])]);
    let rules: BTreeMap<_, _> =
        rules.flat_map(|(call, when)| [(call | X32, when.clone()), (call, when)]).collect();
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        refusal,
        std::env::consts::ARCH.try_into()?,
    )?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}
