//! A plugin in every role that misbehaves as a test tells it to. It imports no WASI.

use std::hint::black_box;
use std::time::Duration;

use planbox_sdk::*;
use serde::Deserialize;

#[derive(Deserialize)]
struct Order {
    act: Act,
    /// How many times, bytes or milliseconds. By default there is no end.
    count: Option<usize>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Act {
    Behave,
    Spin,
    Sleep,
    Allocate,
    Panic,
    Fail,
    /// Uses up the host's stack.
    Recurse,
    /// Uses up the stack in its own memory.
    RecurseWithLargeFrames,
    Output,
    Log,
    Concerns,
    /// As a validator, rejects the output with this many errors.
    Errors,
    /// One file of this size.
    WriteFile,
    /// This many files of 10,000 bytes.
    WriteFiles,
    Stat,
    /// As a policy, always retries.
    Retry,
    /// Runs itself as a child task, this deep.
    Nest,
}

impl Order {
    fn count(&self) -> usize {
        self.count.unwrap_or(usize::MAX)
    }

    fn carry_out(&self) -> Result<String> {
        let (count, mut times) = (self.count(), 0..self.count());
        let write = |name: usize, size| {
            files::write(&format!("{}/{name}", context::scratch()), vec![b'x'; size])
        };
        match self.act {
            Act::Behave | Act::Errors | Act::Retry => {}
            Act::Spin => while black_box(self.count.is_none() || times.next().is_some()) {},
            Act::Sleep => context::sleep(Duration::from_millis(count as u64)),
            Act::Allocate => (0..count >> 20).for_each(|_| {
                black_box(Vec::<u8>::with_capacity(1 << 20).leak().as_ptr());
            }),
            Act::Panic => panic!("told to panic"),
            Act::Fail => return Err(Error::failed("told to fail")),
            Act::Recurse => _ = recurse::<0>(count),
            Act::RecurseWithLargeFrames => _ = recurse::<65536>(count),
            Act::Output => return Ok("1".repeat(count)),
            Act::Log => times.for_each(|_| context::log("x".repeat(999))),
            Act::Concerns => times.for_each(|n| context::concern(format!("doubt {n}"))),
            Act::WriteFile => write(0, count)?,
            Act::WriteFiles => times.try_for_each(|n| write(n, 10_000))?,
            Act::Stat => times.try_for_each(|_| files::stat("plan.yaml").map(drop))?,
            Act::Nest if count == 0 => {}
            Act::Nest => nest(count - 1)?,
        }
        Ok("done".to_owned())
    }
}

#[inline(never)]
fn recurse<const FRAME: usize>(depth: usize) -> usize {
    let frame = [0_u8; FRAME];
    let size = if FRAME == 0 { 1 } else { black_box(&frame).len() };
    // The division keeps the compiler from making a loop of it.
    if depth == 0 { 0 } else { (recurse::<FRAME>(depth - 1) + depth) / (size + 2) }
}

fn nest(count: usize) -> Result<()> {
    let child =
        json!({ "id": "deeper", "skill": "unruly", "inputs": { "act": "nest", "count": count } });
    let reason =
        tasks::run(&json!({ "tasks": [child] }))?.tasks.into_values().find_map(|task| task.reason);
    reason.map_or(Ok(()), |reason| Err(Error::failed(reason)))
}

struct Unruly;

impl Skill for Unruly {
    type Input = Order;

    fn run(order: Order) -> Result<Outcome> {
        order.carry_out().map(Outcome::Done)
    }
}

impl Validator for Unruly {
    type Config = Order;

    fn check(_: &str, order: Order) -> Result<Verdict> {
        let text = Some(order.carry_out()?);
        Ok(match order.act {
            Act::Errors => Verdict::Fail(vec!["e".repeat(20_000); order.count()]),
            _ => Verdict::Pass { text, parsed: None },
        })
    }
}

impl Policy for Unruly {
    type Config = Order;

    fn decide(_: Failure, order: Order) -> Result<Decision> {
        let said = order.carry_out()?;
        Ok(match order.act {
            Act::Retry => Decision::Retry(Retry::default()),
            _ => Decision::Accept(said),
        })
    }
}

impl Helper for Unruly {
    type Value = Order;
    type Argument = ();
    type Output = String;

    fn apply(order: Order, (): ()) -> Result<String> {
        order.carry_out()
    }
}

export_skill!(Unruly);
export_validator!(Unruly);
export_policy!(Unruly);
export_helper!(Unruly);
embed_manifest!();
