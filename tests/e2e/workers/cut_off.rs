//! A worker in a network namespace of its own, whose way to the servers is taken away.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc;
use std::thread;

use super::farm::{EDITS, Farm, Gate};
use crate::languages::variable;
use crate::support::wait_until;

/// In the namespace alone. The model stays on 127.0.0.1, and so stays within reach.
const SERVERS: &str = "127.9.9.9";

fn ip(arguments: &str) {
    assert!(
        Command::new("/bin/ip").args(arguments.split(' ')).status().unwrap().success(),
        "{arguments}"
    );
}

/// Passes each connection on to the same port of the test's own loopback.
fn relay(listener: TcpListener) {
    let port = listener.local_addr().unwrap().port();
    for inner in listener.incoming().flatten() {
        let outer = TcpStream::connect(("127.0.0.1", port)).unwrap();
        for (mut from, mut to) in [(&inner, &outer), (&outer, &inner)]
            .map(|(a, b)| (a.try_clone().unwrap(), b.try_clone().unwrap()))
        {
            thread::spawn(move || _ = (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
        }
    }
}

#[test]
#[ignore = "needs .ci/servers, the `workers` feature, `ip` and root"]
#[allow(unsafe_code, reason = "the standard library cannot enter a namespace")]
fn a_worker_that_is_cut_off_calls_no_model_and_changes_nothing_when_it_is_back() {
    let gate = Gate::default();
    let farm = Farm::new(1, gate.model()).on_s3();
    let old = farm.tasks(EDITS).worker("old");
    let (config, store) =
        (old.machine.home.join(".config/planbox/planbox.toml"), variable("PLANBOX_S3"));
    let inside = |address: &str| address.replace("127.0.0.1", SERVERS);
    let moved = old
        .machine
        .read(&config)
        .replace(&farm.temporal, &inside(&farm.temporal))
        .replace(&store, &inside(&store));
    old.machine.write(&config, moved);
    let addresses =
        [inside(&farm.temporal), inside(&store), farm.model.origin().replace("http://", "")];

    let (listeners, to_relay) = mpsc::channel();
    thread::spawn(move || {
        to_relay.iter().for_each(|listener| _ = thread::spawn(move || relay(listener)))
    });
    let (commands, to_run) = mpsc::channel::<String>();
    let (started, old) = {
        let (sender, receiver) = mpsc::channel();
        let in_namespace = move || {
            // SAFETY: It changes only this thread's network.
            assert_eq!(unsafe { libc::unshare(libc::CLONE_NEWNET) }, 0, "this test needs root");
            ip("link set lo up");
            addresses
                .iter()
                .for_each(|address| listeners.send(TcpListener::bind(address).unwrap()).unwrap());
            sender.send(Some(old.started())).unwrap();
            for command in to_run {
                ip(&command);
                sender.send(None).unwrap();
            }
        };
        thread::spawn(in_namespace);
        let old = receiver.recv().unwrap().unwrap();
        (receiver, old)
    };
    let route = |change: &str| {
        commands.send(format!("route {change} blackhole {SERVERS} table local")).unwrap();
        started.recv().unwrap();
    };

    let run = farm.start(&["run", "plan.yaml"]);
    farm.wait_for_calls(2);
    route("add");
    gate.open();
    let _new = farm.worker("new").started();
    let ran = farm.wait(run).exits(0).says("lost its worker");
    let after =
        (farm.sh("git status --porcelain; cat src/0"), ran.read("journal.jsonl"), farm.turns());
    assert_eq!((&*after.0, &after.2[..]), (" M src/0\n01", &[0, 1, 1, 2][..]));

    route("del");
    wait_until("the old worker gives up", || {
        old.log().contains("another worker") || old.log().contains("was given up")
    });
    assert_eq!(
        (farm.sh("git status --porcelain; cat src/0"), ran.read("journal.jsonl"), farm.turns()),
        after
    );
    farm.planbox(&["resume"]).exits(0);
    assert_eq!((farm.sh("git status --porcelain; cat src/0"), farm.turns()), (after.0, after.2));
}
