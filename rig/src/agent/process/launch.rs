//! The handover between the rig and the first process of a sandbox.
//!
//! The sandbox has a network of its own, which the rig cannot enter. So that process opens the
//! trial's port and the network's counters, hands them out over its standard input, and then
//! becomes the agent. No socket file exists that another trial could find.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use tokio::io::Interest;
use tokio::net::UnixStream;

use super::network::{COUNTER_FILES, Counters};
use crate::agent::endpoints::ADDRESS;

const SPACE: usize = rustix::cmsg_space!(ScmRights(1 + COUNTER_FILES.len()));

/// What `rig launch` does. It returns only if it fails.
pub fn launch(command: &[OsString]) -> io::Error {
    let error = match hand_out() {
        Ok(()) => Command::new(&command[0]).args(&command[1..]).stdin(Stdio::null()).exec(),
        Err(error) => error,
    };
    io::Error::new(
        error.kind(),
        format!("cannot start {} in the sandbox: {error}", command[0].display()),
    )
}

fn hand_out() -> io::Result<()> {
    let listener = TcpListener::bind(ADDRESS)?;
    let counters: Vec<_> = COUNTER_FILES.iter().map_while(|path| File::open(path).ok()).collect();
    let descriptors: Vec<_> =
        [listener.as_fd()].into_iter().chain(counters.iter().map(File::as_fd)).collect();
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut message = SendAncillaryBuffer::new(&mut space);
    message.push(SendAncillaryMessage::ScmRights(&descriptors));
    rustix::net::sendmsg(io::stdin(), &[IoSlice::new(&[0])], &mut message, SendFlags::empty())?;
    Ok(())
}

/// `None` if the sandbox ended without starting.
pub(super) async fn take(channel: &UnixStream) -> io::Result<Option<(TcpListener, Counters)>> {
    let receive = || {
        let mut space = [MaybeUninit::uninit(); SPACE];
        let mut message = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(
            channel,
            &mut [IoSliceMut::new(&mut [0])],
            &mut message,
            NOT_INHERITED,
        )?;
        let descriptors = message.drain().filter_map(|part| match part {
            RecvAncillaryMessage::ScmRights(descriptors) => Some(descriptors),
            _ => None,
        });
        Ok(descriptors.flatten().collect::<Vec<OwnedFd>>())
    };
    let mut descriptors = channel.async_io(Interest::READABLE, receive).await?.into_iter();
    Ok(descriptors
        .next()
        .map(|listener| (listener.into(), Counters(descriptors.map(Into::into).collect()))))
}

/// Otherwise the next trial's program would start with this trial's port open.
#[cfg(target_os = "linux")]
const NOT_INHERITED: RecvFlags = RecvFlags::CMSG_CLOEXEC;
/// Bubblewrap runs only on Linux.
#[cfg(not(target_os = "linux"))]
const NOT_INHERITED: RecvFlags = RecvFlags::empty();
