use std::sync::Arc;

use proptest::prelude::*;

use super::*;

fn grant(text: &str) -> Grant {
    text.parse().unwrap()
}

fn list(texts: &[&str]) -> Vec<Grant> {
    texts.iter().copied().map(grant).collect()
}

fn grants(given: &[&str], requests: &[&str]) -> Grants {
    let project = Project { root: "/p".into(), plugin_folders: vec!["/p/plugins".into()] };
    Grants::new(Arc::new(project), list(given), &list(requests)).within(list(requests), "unasked")
}

#[test]
fn a_grant_is_written_back_in_one_form() {
    for (typed, written) in [
        (" Agent ", "agent"),
        ("WRITE: src/**", "write:src/**"),
        ("run:git   status", "run:git status"),
        ("mount:data:ro", "mount:data"),
        ("mount:data:rw", "mount:data:rw"),
        ("net:https://Example.com/a?b", "net:example.com"),
        ("net:[::1]:8080", "net:[::1]:8080"),
        ("net:[::1]", "net:[::1]"),
        ("net:[0:0:0:0:0:0:0:1]", "net:[::1]"),
        ("net:*.Bücher.example", "net:*.xn--bcher-kva.example"),
    ] {
        assert_eq!(grant(typed).to_string(), written);
    }
}

#[test]
fn a_mistake_is_named() {
    for (typed, fix) in [
        ("", "write read:GLOB"),
        ("read", "write read:GLOB"),
        ("agent:opus", "write read:GLOB"),
        ("read:src/[", "unclosed character class"),
        ("mount:src/**", "one folder, not a glob"),
        ("run:git *", "leave out the `*`"),
        ("net:a.com:http", "`http` is not a port"),
        ("net:*a.com", "write a host"),
        ("net:me@a.com", "write a host"),
        ("net:https://\n.a.com", "write a host"),
        ("net:a.com\tb.com", "write a host"),
        ("net:a.com?b", "write a host"),
        ("net:%2A.a.com", "write a host"),
        ("net:*.0.0.1", "write a host"),
        ("net:::1", "write a host"),
        ("env:A\tB", "write one name"),
        ("env:A=b", "write one name"),
        ("env:AWS_*", "write one name"),
    ] {
        let error = typed.parse::<Grant>().unwrap_err().to_string();
        assert!(error.contains(fix), "{typed}: {error}");
    }
}

#[test]
fn a_grant_covers_what_it_names_and_no_more() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("write:src", &["write:src", "write:src/a/b", "write:src/**"], &["write:src2", "read:src"]),
        ("write:./src/**", &["write:/p/src/a", "write:src/*.rs"], &["write:src/../a"]),
        ("write:src/*", &["write:src/a", "write:src/*.rs"], &["write:src/a/b", "write:src/**"]),
        ("write:**/*.md", &["write:a.md", "write:docs/**/*.md"], &["write:docs/**", "write:/a.md"]),
        ("write:*", &["write:a/b"], &["write:../a", "write:.env", "write:plugins/a"]),
        ("write:/**", &["write:/q/a"], &["write:/q/.ssh/a", "write:.git/a", "write:plugins/a"]),
        (
            "write:plugins/a/**",
            &["write:plugins/a/b"],
            &["write:plugins/b", "write:plugins/a/.env"],
        ),
        ("read:**/.env*", &["read:a/.env.local"], &["read:.git/.env", "read:.env.key"]),
        ("mount:a", &["mount:a", "mount:a/b"], &["mount:a:rw", "mount:ab", "read:a"]),
        ("mount:a:rw", &["mount:a", "mount:a:rw"], &["mount:.", "write:a"]),
        ("run:git log", &["run:git log", "run:git log -p"], &["run:git", "run:git logs", "run:*"]),
        ("net:a.com", &["net:a.com:443"], &["net:b.a.com", "net:a.com.b", "net:*"]),
        ("net:*.a.com", &["net:b.a.com", "net:c.b.a.com"], &["net:a.com", "net:ba.com"]),
        ("net:a.com:80", &["net:a.com:80"], &["net:a.com:81", "net:a.com"]),
        ("env:A", &["env:A"], &["env:a", "env:AB", "env:*"]),
    ];
    let requests = ["read:*", "write:*", "mount:*", "run:*", "net:*", "env:*"];
    for (given, allowed, denied) in cases {
        let grants = grants(&[given], &requests);
        allowed.iter().for_each(|need| assert!(grants.allows(&grant(need)), "{given}: {need}"));
        denied.iter().for_each(|need| assert!(!grants.allows(&grant(need)), "{given}: {need}"));
    }
}

#[test]
fn what_is_held_is_both_given_and_requested() {
    let cases: &[(&[&str], &[&str], &[&str])] = &[
        (&["run:git", "agent"], &["run:*"], &["run:git"]),
        (&["run:*"], &["run:git log"], &["run:git log"]),
        (&["all"], &["write:out/**", "agent"], &["write:out/**", "agent"]),
        (&["write:src/*"], &["write:src/**"], &["write:src/*"]),
        (&[], &["agent"], &[]),
    ];
    for (given, requests, held) in cases {
        assert_eq!(Vec::from_iter(grants(given, requests).held().cloned()), list(held));
    }
}

#[test]
fn a_denial_names_a_grant_only_if_one_would_help() {
    let denial = grants(&[], &["run:*"]).check(&grant("run:git log")).unwrap_err();
    assert_eq!(denial.message, "denied run:git log: it needs --allow run:git");
    assert!(grants(&["run:git"], &["run:*"]).lifts(&denial));
    assert!(!grants(&["run:git push"], &["run:*"]).lifts(&denial));

    let denial = grants(&["run:git"], &[]).check(&grant("run:git")).unwrap_err();
    assert_eq!((denial.message.as_str(), denial.grant), ("denied run:git: unasked", None));
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn whatever_parses_reads_back_the_same(
        text in r"(read|write|mount|run|net|env):(a|é|/|\*|\.|:|rw|80| |\[|\]|\{|\}|\\){1,6}",
    ) {
        if let Ok(parsed) = text.parse::<Grant>() {
            prop_assert_eq!(grant(&parsed.to_string()), parsed);
        }
    }

    #[test]
    fn the_suggested_grant_allows_the_path(
        path in r"(plugins/|/q/)?((a|é|\.env|\.git|\.key|\*|\?|,|!|~|\[|\]|\{|\}|\\| ){1,3}/){0,2}(a|\*|\.env|\\| ){1,3}",
    ) {
        let need = Grant::Write(Paths::exactly(&Path::new("/p").join(path), Path::new("/p")));
        let suggested = grants(&[], &["write:*"]).check(&need).unwrap_err().grant.unwrap();
        prop_assert!(grants(&[&suggested], &["write:*"]).allows(&need), "{}", suggested);
    }
}
