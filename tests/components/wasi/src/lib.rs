//! A skill that uses WASI p2, as the runtimes of other languages do.

#[path = "../../probe/src/steps.rs"]
mod steps;

use planbox_sdk::*;
use serde::Deserialize;
use wasip2::cli::{environment, exit, stdin, stdout};
use wasip2::clocks::{monotonic_clock, wall_clock};
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{Descriptor, DescriptorFlags, ErrorCode, OpenFlags, PathFlags};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, OutgoingRequest, Scheme};
use wasip2::random::random;
use wasip2::sockets::network::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress};
use wasip2::sockets::{instance_network, ip_name_lookup, tcp_create_socket, udp_create_socket};

#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "snake_case")]
enum Act {
    Exit {
        success: bool,
    },
    /// Prints this many lines of 1,000 bytes.
    Print {
        lines: usize,
    },
    /// Gives its variables, arguments, standard input and preopens.
    Look,
    /// `path` is within the first preopen.
    Read {
        path: String,
    },
    Write {
        path: String,
        text: String,
    },
    /// Holds `path` open this many times.
    Hoard {
        path: String,
        count: usize,
    },
    /// Uses up the disk, `count` files or thousands of bytes of it.
    Fill {
        by: Way,
        count: u64,
    },
    /// Makes a symbolic and a hard link to `path`.
    Link {
        path: String,
    },
    /// Draws this many random bytes at once.
    Random {
        count: u64,
    },
    /// Waits on the clock for a day.
    Wait,
    /// Goes through planbox's own interfaces, as the `probe` component does.
    Probe {
        steps: Vec<steps::Step>,
    },
    /// Reads both clocks and draws random bytes, asks `question` if there is one, and gives it all.
    Sample {
        question: Option<String>,
    },
    /// Tries a loopback port over TCP and UDP, and looks up `localhost`.
    Connect {
        port: u16,
    },
    /// Sends a request to a loopback port through `wasi:http`.
    Http {
        port: u16,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Way {
    Write,
    Stream,
    Append,
    Resize,
    Files,
    Folders,
}

struct Wasi;

impl Skill for Wasi {
    type Input = Act;

    fn run(act: Act) -> Result<Outcome> {
        Outcome::json(&match act {
            Act::Exit { success } => {
                exit::exit(if success { Ok(()) } else { Err(()) });
                Value::Null
            }
            Act::Print { lines } => {
                let (stdout, line) = (stdout::get_stdout(), "x".repeat(999) + "\n");
                told((0..lines).try_for_each(|_| stdout.blocking_write_and_flush(line.as_bytes())))
            }
            Act::Look => json!({
                "variables": environment::get_environment(),
                "arguments": environment::get_arguments(),
                "stdin": stdin::get_stdin().blocking_read(100).unwrap_or_default(),
                "preopens": Vec::from_iter(preopens::get_directories().into_iter().map(|(_, name)| name)),
            }),
            Act::Read { path } => told(
                open(&path, OpenFlags::empty(), DescriptorFlags::READ)
                    .and_then(|file| file.read(1000, 0))
                    .map(|(bytes, _)| String::from_utf8_lossy(&bytes).into_owned()),
            ),
            Act::Write { path, text } => told(
                open(&path, OpenFlags::CREATE, DescriptorFlags::WRITE)
                    .and_then(|file| file.write(text.as_bytes(), 0)),
            ),
            Act::Hoard { path, count } => {
                let files =
                    (0..count).map(|_| open(&path, OpenFlags::empty(), DescriptorFlags::READ));
                told(files.collect::<Result<Vec<_>, _>>().map(|files| files.len()))
            }
            Act::Fill { by, count } => told(fill(&by, count)),
            Act::Link { path } => json!({
                "symbolic": told(mount().and_then(|it| it.symlink_at(&path, "symbolic"))),
                "hard": told(mount().and_then(|it| it.link_at(PathFlags::empty(), &path, &it, "hard"))),
            }),
            Act::Random { count } => random::get_random_bytes(count).len().into(),
            Act::Wait => {
                monotonic_clock::subscribe_duration(86_400 * 1_000_000_000).block();
                Value::Null
            }
            Act::Probe { steps } => steps::results(&steps)?.into(),
            Act::Sample { question } => sample(question.as_deref())?,
            Act::Connect { port } => connect(port),
            Act::Http { port } => {
                let request = OutgoingRequest::new(Fields::new());
                _ = request.set_scheme(Some(&Scheme::Http));
                _ = request.set_authority(Some(&format!("127.0.0.1:{port}")));
                json!({ "ok": outgoing_handler::handle(request, None).is_ok() })
            }
        })
    }
}

fn told(result: Result<impl Into<Value>, impl std::fmt::Debug>) -> Value {
    match result {
        Ok(value) => json!({ "ok": value.into() }),
        Err(error) => json!({ "error": format!("{error:?}") }),
    }
}

fn mount() -> Result<Descriptor, ErrorCode> {
    preopens::get_directories()
        .into_iter()
        .next()
        .map(|(folder, _)| folder)
        .ok_or(ErrorCode::NoEntry)
}

fn open(path: &str, how: OpenFlags, access: DescriptorFlags) -> Result<Descriptor, ErrorCode> {
    mount()?.open_at(PathFlags::SYMLINK_FOLLOW, path, how, access)
}

/// Names its files after its task.
fn fill(way: &Way, count: u64) -> Result<(), ErrorCode> {
    let (name, chunk) = (context::task_id(), [b'x'; 1000]);
    let create = |name: &str| open(name, OpenFlags::CREATE, DescriptorFlags::WRITE);
    let pour = |stream: stdout::OutputStream| {
        stream.blocking_write_and_flush(&chunk).map_err(|_| ErrorCode::Io)
    };
    let file = create(&name)?;
    (0..count).try_for_each(|n| match way {
        Way::Write => file.write(&chunk, n * 1000).map(drop),
        Way::Stream => pour(file.write_via_stream(n * 1000)?),
        Way::Append => pour(file.append_via_stream()?),
        Way::Resize => file.set_size((n + 1) * 1000),
        Way::Files => create(&format!("{name}.{n}")).map(drop),
        Way::Folders => mount()?.create_directory_at(&format!("{name}.{n}")),
    })
}

fn sample(question: Option<&str>) -> Result<Value> {
    let now = wall_clock::now();
    let mut sample = json!({
        "wall_ms": now.seconds * 1000 + u64::from(now.nanoseconds / 1_000_000),
        "monotonic_ns": monotonic_clock::now(),
        "random": random::get_random_bytes(16),
    });
    // The question shows the sample too, so that a test can compare it with the output.
    let ask = |question| human::ask(&format!("{question} {sample}"));
    sample["answer"] = question.map(ask).transpose()?.into();
    Ok(sample)
}

fn connect(port: u16) -> Value {
    let (network, family) = (instance_network::instance_network(), IpAddressFamily::Ipv4);
    let at = |port| IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: (127, 0, 0, 1) });
    let tcp = tcp_create_socket::create_tcp_socket(family).and_then(|socket| {
        socket.start_connect(&network, at(port))?;
        socket.subscribe().block();
        socket.finish_connect().map(drop)
    });
    let udp = udp_create_socket::create_udp_socket(family).and_then(|socket| {
        socket.start_bind(&network, at(0))?;
        socket.finish_bind()
    });
    let lookup = ip_name_lookup::resolve_addresses(&network, "localhost").and_then(|addresses| {
        addresses.subscribe().block();
        addresses.resolve_next_address().map(drop)
    });
    json!({ "tcp": told(tcp), "udp": told(udp), "lookup": told(lookup) })
}

export_skill!(Wasi);
embed_manifest!();
