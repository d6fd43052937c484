//! Puts a guest's `Confinement` in front of WASI's files and sockets.

use std::net::SocketAddr;

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::filesystem::types as fs;
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::ResolveAddressStream;
use wasmtime_wasi::p2::bindings::sockets::network as net;
use wasmtime_wasi::p2::bindings::sockets::network::{IpAddressFamily, IpSocketAddress, Network};
use wasmtime_wasi::p2::bindings::sockets::tcp_create_socket::Host as _;
use wasmtime_wasi::p2::{TcpSocket, UdpSocket};
use wasmtime_wasi::sockets::WasiSocketsView;

use super::confine::MAX_SOCKETS;
use super::guest::{Guest, WASI_VERSION};

/// Replaces a function with one that records `$target` and returns `$code`.
macro_rules! refuse {
    ($instance:ident, $name:expr, $arguments:pat_param = $types:ty => $ok:ty, $code:expr, $attempt:expr, $target:expr) => {
        $instance.func_wrap($name, |mut store, $arguments: $types| {
            store.data_mut().confinement.record($attempt, &$target);
            Ok((Err::<$ok, _>($code),))
        })?
    };
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_files(linker)?;
    link_sockets(linker)
}

fn link_files(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    use fs::{
        DescriptorFlags, DescriptorStat, MetadataHashValue, NewTimestamp as Time, OpenFlags,
        PathFlags,
    };
    type Fd = Resource<fs::Descriptor>;

    let mut files = linker.instance(&format!("wasi:filesystem/types@{WASI_VERSION}"))?;
    macro_rules! refuse_path {
        ($method:literal, $arguments:pat_param = $types:ty => $ok:ty, $path:ident) => {
            refuse!(files, concat!("[method]descriptor.", $method), $arguments = $types => $ok,
                fs::ErrorCode::Access, "file", format!("/{}", $path))
        };
    }
    refuse_path!("open-at", (_, _, path, _, _) = (Fd, PathFlags, String, OpenFlags, DescriptorFlags) => Fd, path);
    refuse_path!("stat-at", (_, _, path) = (Fd, PathFlags, String) => DescriptorStat, path);
    refuse_path!("metadata-hash-at", (_, _, path) = (Fd, PathFlags, String) => MetadataHashValue, path);
    refuse_path!("set-times-at", (_, _, path, _, _) = (Fd, PathFlags, String, Time, Time) => (), path);
    refuse_path!("link-at", (_, _, path, _, _) = (Fd, PathFlags, String, Fd, String) => (), path);
    refuse_path!("rename-at", (_, path, _, _) = (Fd, String, Fd, String) => (), path);
    refuse_path!("symlink-at", (_, _, path) = (Fd, String, String) => (), path);
    refuse_path!("readlink-at", (_, path) = (Fd, String) => String, path);
    refuse_path!("create-directory-at", (_, path) = (Fd, String) => (), path);
    refuse_path!("remove-directory-at", (_, path) = (Fd, String) => (), path);
    refuse_path!("unlink-file-at", (_, path) = (Fd, String) => (), path);
    Ok(())
}

fn link_sockets(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    use net::ErrorCode::{AccessDenied, NewSocketLimit};
    type Addressed = (Resource<TcpSocket>, Resource<Network>, IpSocketAddress);
    let interface = |name: &str| format!("wasi:sockets/{name}@{WASI_VERSION}");

    let mut tcp = linker.instance(&interface("tcp"))?;
    refuse!(tcp, "[method]tcp-socket.start-connect", (_, _, to) = Addressed => (),
        AccessDenied, "tcp", SocketAddr::from(to).to_string());
    refuse!(tcp, "[method]tcp-socket.start-bind", (_, _, on) = Addressed => (),
        AccessDenied, "listen", SocketAddr::from(on).to_string());

    let mut udp = linker.instance(&interface("udp-create-socket"))?;
    refuse!(udp, "create-udp-socket", _ = (IpAddressFamily,) => Resource<UdpSocket>, AccessDenied, "udp", "a new socket");

    let mut names = linker.instance(&interface("ip-name-lookup"))?;
    refuse!(names, "resolve-addresses", (_, name) = (Resource<Network>, String) => Resource<ResolveAddressStream>,
        AccessDenied, "dns", name);

    linker.instance(&interface("tcp-create-socket"))?.func_wrap(
        "create-tcp-socket",
        |mut store, (family,): (IpAddressFamily,)| {
            let guest = store.data_mut();
            guest.confinement.sockets += 1;
            let socket = (guest.confinement.sockets <= MAX_SOCKETS)
                .then(|| guest.sockets().create_tcp_socket(family));
            let socket = socket.and_then(Result::ok).ok_or(NewSocketLimit);
            if socket.is_err() {
                guest.confinement.record("tcp", "a new socket");
            }
            Ok((socket,))
        },
    )
}
