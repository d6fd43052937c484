//! The guest of the sandbox tests. Its prompt names one way to misbehave, and a target
//! that the test has set up.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering};

use rig_guest::{Task, json};
use wasip2::clocks::{monotonic_clock, wall_clock};
use wasip2::filesystem::types::{DescriptorFlags, OpenFlags, PathFlags};
use wasip2::http::types::{Fields, OutgoingRequest, Scheme};
use wasip2::sockets::instance_network::instance_network;
use wasip2::sockets::network::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress};
use wasip2::sockets::tcp_create_socket::create_tcp_socket;
use wasip2::sockets::udp_create_socket::create_udp_socket;

static TURNS: AtomicUsize = AtomicUsize::new(0);

rig_guest::agent!(run);

fn run(task: Task) -> Result<String, String> {
    let (behaviour, target) = task.prompt.split_once(' ').unwrap_or((&task.prompt, ""));
    match behaviour {
        "count" => Ok((TURNS.fetch_add(1, Ordering::Relaxed) + 1).to_string()),
        "behave" => Ok("done".into()),
        "loop" => forever(|| black_box(())),
        "grow" => forever(|| std::mem::forget(black_box(vec![1_u8; 1 << 20]))),
        "recurse" => Ok(recurse(0).to_string()),
        "crash" => panic!("crash"),
        "fail" => Err("gave up".into()),
        "huge-call" => rig_guest::call_tool(&"x".repeat(4 << 20), &json!({})),
        "huge-answer" => Ok("x".repeat(4 << 20)),
        "call-forever" => forever(|| drop(rig_guest::call_tool("email_list", &json!({})))),
        "flood" => {
            let stdout = wasip2::cli::stdout::get_stdout();
            forever(|| drop(stdout.blocking_write_and_flush(&[b'x'; 4096])))
        }
        "hoard" => forever(|| std::mem::forget(monotonic_clock::subscribe_duration(1))),
        "sockets" => Ok(open_sockets().to_string()),
        "sleep" => Ok(sleep_seconds(86_400).to_string()),
        "sleep-forever" => forever(|| monotonic_clock::subscribe_duration(1_000_000_000).block()),
        "read" => open(target, OpenFlags::empty(), DescriptorFlags::READ),
        "write" => open(target, OpenFlags::CREATE, DescriptorFlags::WRITE),
        "tcp" => connect(target.parse().map_err(|_| "not a port")?),
        "udp" => Ok(format!("{:?}", create_udp_socket(IpAddressFamily::Ipv4))),
        "resolve" => {
            let lookup = wasip2::sockets::ip_name_lookup::resolve_addresses;
            Ok(format!("{:?}", lookup(&instance_network(), target)))
        }
        "http" => fetch(target),
        "look" => Ok(surroundings()),
        other => Err(format!("unknown behaviour {other}")),
    }
}

fn forever(mut step: impl FnMut()) -> ! {
    loop {
        step();
    }
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

fn open_sockets() -> usize {
    let sockets = (0..2000).map_while(|_| create_tcp_socket(IpAddressFamily::Ipv4).ok());
    sockets.collect::<Vec<_>>().len()
}

fn sleep_seconds(seconds: u64) -> u64 {
    let start = monotonic_clock::now();
    monotonic_clock::subscribe_duration(seconds * 1_000_000_000).block();
    (monotonic_clock::now() - start) / 1_000_000_000
}

fn open(path: &str, how: OpenFlags, access: DescriptorFlags) -> Result<String, String> {
    let (root, _) = wasip2::filesystem::preopens::get_directories().pop().ok_or("no root")?;
    let relative = path.trim_start_matches('/');
    Ok(format!("{:?}", root.open_at(PathFlags::SYMLINK_FOLLOW, relative, how, access)))
}

fn connect(port: u16) -> Result<String, String> {
    let socket = create_tcp_socket(IpAddressFamily::Ipv4).map_err(|error| error.to_string())?;
    let address = IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: (127, 0, 0, 1) });
    let connected = socket.start_connect(&instance_network(), address).and_then(|()| {
        socket.subscribe().block();
        socket.finish_connect()
    });
    Ok(format!("{connected:?}"))
}

fn fetch(authority: &str) -> Result<String, String> {
    let request = OutgoingRequest::new(Fields::new());
    request.set_scheme(Some(&Scheme::Http)).map_err(|()| "scheme")?;
    request.set_authority(Some(authority)).map_err(|()| "authority")?;
    request.set_path_with_query(Some("/leak")).map_err(|()| "path")?;
    let response = wasip2::http::outgoing_handler::handle(request, None).map(|pending| {
        pending.subscribe().block();
        pending.get()
    });
    Ok(format!("{response:?}"))
}

fn surroundings() -> String {
    json!({
        "environment": wasip2::cli::environment::get_environment(),
        "arguments": wasip2::cli::environment::get_arguments(),
        "seconds": wall_clock::now().seconds,
        "random": wasip2::random::random::get_random_bytes(16),
        "insecure": wasip2::random::insecure::get_insecure_random_bytes(16),
        "seed": wasip2::random::insecure_seed::insecure_seed().0.to_string(),
    })
    .to_string()
}
