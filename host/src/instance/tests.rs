use std::sync::LazyLock;

use super::*;

static RULES: LazyLock<[RuleId; 2]> = LazyLock::new(|| {
    ["json", "judge"].map(|name| RuleId { validator: name.into(), occurrence: 0 })
});

fn turn(number: u32, tier: &str, feedback: Option<&str>) -> Turn {
    Turn {
        number,
        tier: tier.into(),
        feedback: feedback.map(Into::into),
        delay_ms: 0,
        fresh: false,
    }
}

/// In its first attempt.
fn started() -> Instance<'static> {
    let mut instance = Instance::new("write", &*RULES, "small".into());
    assert_eq!(instance.handle(Event::Start), Ok(vec![Command::Attempt(turn(1, "small", None))]));
    instance
}

fn output() -> Output {
    Output::of("text".into())
}

fn judged(passed: usize, error: Option<&str>) -> Judged {
    let rejection = error.map(|error| Rejection::new(FailureKind::Validation, error));
    Judged { output: output(), passed, rejection }
}

fn produced(judged: Judged) -> Event {
    Event::Produced(Produced::Output("text".into()), Some(judged))
}

fn crashed() -> Event {
    Event::Produced(Produced::Crashed("trapped".into()), None)
}

fn ruled(ruling: Ruling) -> Event {
    Event::Ruled { policy: "retry".into(), ruling }
}

fn retry(feedback: &str, tier: Option<&str>) -> NextAttempt {
    NextAttempt {
        feedback: Some(feedback.into()),
        tier: tier.map(Into::into),
        delay_ms: 0,
        fresh: false,
    }
}

fn verdict(schema: &str, error: Option<&str>) -> Validation {
    let result = if error.is_some() { Verdict::Fail } else { Verdict::Pass };
    Validation {
        schema: schema.into(),
        result,
        errors: error.into_iter().map(Into::into).collect(),
    }
}

fn failed(status: Status, reason: &str, aborts: bool) -> Command {
    Command::End(Ending::Failed { status, reason: reason.into(), aborts })
}

/// The last command that the last of `events` gives.
#[track_caller]
fn last(instance: &mut Instance<'_>, events: impl IntoIterator<Item = Event>) -> Command {
    events.into_iter().flat_map(|event| instance.handle(event).unwrap()).last().unwrap()
}

#[test]
fn an_output_that_passes_every_rule_completes() {
    let validation = vec![verdict("json", None), verdict("judge", None)];
    let report = report::Attempt { validation, ..Default::default() };
    assert_eq!(
        started().handle(produced(judged(2, None))).unwrap(),
        [
            Command::EndAttempt { report, returned: Some("text".into()), next: None },
            Command::End(Ending::Completed(output())),
        ]
    );
}

#[test]
fn an_output_never_completes_before_every_rule_has_judged_it() {
    let mut instance = started();
    let unjudged = Event::Produced(Produced::Output("text".into()), None);
    assert_eq!(last(&mut instance, [unjudged]), Command::Validate { from: 0, output: output() });
    assert!(matches!(instance.handle(Event::Judged(judged(1, None))), Err(Stop::Bug(_))));
}

#[test]
fn a_rejection_goes_to_its_rules_policy_and_a_retry_gets_the_feedback() {
    let mut instance = started();
    let asked = Consultation {
        rule: Some(1),
        source: "judge".into(),
        rejection: Rejection::new(FailureKind::Validation, "dull"),
        output: Some("text".into()),
        retries_used: 0,
    };
    assert_eq!(
        instance.handle(produced(judged(1, Some("dull")))).unwrap(),
        [Command::Consult(asked)]
    );

    let report = report::Attempt {
        failure: Some(FailureKind::Validation),
        errors: vec!["dull".into()],
        decision: Some(Decision::Retry),
        validation: vec![verdict("json", None), verdict("judge", Some("dull"))],
        ..Default::default()
    };
    let next = retry("be bold", Some("large"));
    assert_eq!(
        instance.handle(ruled(Ruling::Retry(next.clone()))).unwrap(),
        [
            Command::EndAttempt { report, returned: Some("text".into()), next: Some(next) },
            Command::Attempt(turn(2, "large", Some("be bold"))),
        ]
    );

    let again = [produced(judged(0, Some("no"))), ruled(Ruling::Retry(retry("again", None)))];
    assert_eq!(last(&mut instance, again), Command::Attempt(turn(3, "large", Some("again"))));
}

#[test]
fn a_waived_rule_is_followed_by_the_next() {
    let mut instance = started();
    let waived = [produced(judged(0, Some("no"))), ruled(Ruling::Accept)];
    assert_eq!(last(&mut instance, waived), Command::Validate { from: 1, output: output() });
    let waived = [Event::Judged(judged(0, Some("dull"))), ruled(Ruling::Accept)];
    assert_eq!(last(&mut instance, waived), Command::End(Ending::Completed(output())));
}

#[test]
fn nothing_is_accepted_without_an_output() {
    let blank = Event::Produced(Produced::Output(" \n".into()), None);
    for (event, status, error) in [
        (blank, Status::Failed, "empty_output"),
        (Event::Produced(Produced::Blocked("why".into()), None), Status::Blocked, "why"),
        (Event::Unresolved("no ref".into()), Status::Blocked, "no ref"),
        (Event::NoBaseline(1, "no state".into()), Status::Failed, "no state"),
    ] {
        let reason = format!("{error}; the policy accepts, but there is no output");
        assert_eq!(
            last(&mut started(), [event, ruled(Ruling::Accept)]),
            failed(status, &reason, false)
        );
    }
}

#[test]
fn only_the_first_crash_runs_again_unasked_and_it_uses_no_retry() {
    let mut instance = started();
    let retried = [produced(judged(0, Some("no"))), ruled(Ruling::Retry(retry("mend it", None)))];
    last(&mut instance, retried);
    assert_eq!(
        last(&mut instance, [crashed()]),
        Command::Attempt(turn(3, "small", Some("mend it")))
    );
    let Command::Consult(asked) = last(&mut instance, [crashed()]) else { panic!() };
    assert_eq!((asked.rule, &*asked.source, asked.retries_used), (None, "write", 1));
}

#[test]
fn a_policy_ends_the_instance_and_a_broken_one_lets_nothing_through() {
    for (ruling, reason, aborts) in [
        (Ruling::SkipDependents("enough".into()), "enough", false),
        (Ruling::AbortPlan("stop".into()), "stop", true),
        (Ruling::Broken("it trapped".into()), "it trapped, after: no", false),
    ] {
        let events = [produced(judged(0, Some("no"))), ruled(ruling)];
        assert_eq!(last(&mut started(), events), failed(Status::Failed, reason, aborts));
    }
}

#[test]
fn retries_have_a_limit() {
    let round = [produced(judged(0, Some("no"))), ruled(Ruling::Retry(NextAttempt::default()))];
    let events = std::iter::repeat_n(round, MAX_ATTEMPTS as usize).flatten();
    let reason = "`retry` asked for more than 50 attempts, after: no";
    assert_eq!(last(&mut started(), events), failed(Status::Failed, reason, false));
}

#[test]
fn an_abort_ends_it_before_a_retry() {
    let reason = "trapped; the plan was aborted before a retry";
    assert_eq!(
        last(&mut started(), [crashed(), Event::Aborted]),
        failed(Status::Failed, reason, false)
    );
}

#[test]
fn recorded_attempts_leave_it_where_live_ones_do() {
    let (mut live, mut resumed) = (started(), Instance::new("write", &*RULES, "small".into()));
    let retried = ruled(Ruling::Retry(retry("be bold", Some("large"))));
    let events = [crashed(), produced(judged(0, Some("no"))), retried];
    let commands: Vec<_> =
        events.into_iter().flat_map(|event| live.handle(event).unwrap()).collect();
    for command in commands.clone() {
        if let Command::EndAttempt { report, next: Some(next), .. } = command {
            assert_eq!(resumed.handle(Event::Recorded(report.into(), next)), Ok(Vec::new()));
        }
    }
    assert_eq!(Some(&last(&mut resumed, [Event::Start])), commands.last());
    assert_eq!(resumed.handle(crashed()), live.handle(crashed()));
}

#[test]
fn an_event_out_of_turn_is_a_bug_that_says_so() {
    let Err(Stop::Bug(what)) = started().handle(ruled(Ruling::Accept)) else { panic!() };
    assert!(what.contains("Ruled") && what.contains("Attempting"), "{what}");
    assert!(matches!(started().handle(produced(judged(3, None))), Err(Stop::Bug(_))));
}

fn isolated() -> Instance<'static> {
    started().isolated(true)
}

fn conflict() -> Event {
    Event::Conflict { errors: vec!["a.txt".into()], feedback: "the diff".into() }
}

#[test]
fn an_isolated_instance_completes_only_once_it_has_landed() {
    let (mut instance, land) =
        (isolated(), Command::Land { output: output(), returned: Some("text".into()) });
    assert_eq!(instance.handle(produced(judged(2, None))).unwrap(), std::slice::from_ref(&land));
    assert_eq!(last(&mut instance, [Event::Landed]), Command::End(Ending::Completed(output())));

    let waived = [produced(judged(1, Some("dull"))), ruled(Ruling::Accept)];
    assert_eq!(last(&mut isolated(), waived), land);
}

#[test]
fn three_conflicts_start_afresh_unasked_and_no_policy_can_accept_the_fourth() {
    let mut instance = isolated();
    for number in 2..=4 {
        let again = Turn { fresh: true, ..turn(number, "small", Some("the diff")) };
        assert_eq!(
            last(&mut instance, [produced(judged(2, None)), conflict()]),
            Command::Attempt(again)
        );
    }
    let Command::Consult(asked) = last(&mut instance, [produced(judged(2, None)), conflict()])
    else {
        panic!()
    };
    assert_eq!((asked.rejection.kind, asked.retries_used), (FailureKind::Conflict, 0));

    let retried = last(&mut instance.clone(), [ruled(Ruling::Retry(retry("go on", None)))]);
    assert_eq!(
        retried,
        Command::Attempt(Turn { fresh: true, ..turn(5, "small", Some("go on\n\nthe diff")) })
    );
    let reason = "a.txt; the policy accepts, but there is no output";
    assert_eq!(last(&mut instance, [ruled(Ruling::Accept)]), failed(Status::Failed, reason, false));
}

#[test]
fn no_policy_can_accept_changes_that_were_refused() {
    let refused = Event::Refused { output: "text".into(), errors: vec!["b.txt".into()] };
    let reason = "b.txt; the policy accepts, but there is no output";
    assert_eq!(
        last(&mut isolated(), [refused, ruled(Ruling::Accept)]),
        failed(Status::Failed, reason, false)
    );
}
