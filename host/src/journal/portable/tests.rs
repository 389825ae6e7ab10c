use proptest::prelude::*;
use serde_json::json;

use super::*;

fn at(project: &str, salt: &str, environment: &[(&str, &str)]) -> Portable {
    let environment = environment.iter().map(|&(name, value)| (name.into(), value.into()));
    let project = Path::new(project);
    Portable::with_secrets(project, &project.join("w"), environment.collect(), salt.into())
}

fn portable() -> Portable {
    let portable = at("/p", "salt", &[]);
    portable.hide("TOKEN", "to\"ken", Secrecy::Variable);
    portable.hide("KEY", "sk-key", Secrecy::Key);
    portable
}

#[test]
fn paths_follow_the_run_to_another_place() {
    let recorded = portable().encode(json!({"/p/a": "/p/w/b ${workspace}"}));
    let moved = Portable::new(Path::new("/q"), Path::new("/r"));
    assert_eq!(moved.decode(recorded), json!({"/q/a": "/r/b ${workspace}"}));
}

#[test]
fn only_a_whole_path_follows_the_project() {
    let moved = |text: &str| at("/new", "", &[]).decode(at("/app", "", &[]).encode(text.into()));
    for other in ["https://x/application", "https://x/app/a", "/app.old", "../app", "/srv/app"] {
        assert_eq!(moved(other), other);
    }
    assert_eq!(moved("in /app. See file:///app/a"), "in /new. See file:///new/a");
}

#[test]
fn a_secret_comes_back_only_while_it_has_its_value() {
    let recorded = portable().encode("a sk-key".into());
    let restored = |salt, key| at("/p", salt, &[("KEY", key)]).restore(recorded.clone());
    assert_eq!(restored("salt", "sk-key\n"), Ok("a sk-key".into()));
    assert_eq!(restored("salt", "sk-other"), Err(Lost("KEY".into())));
    assert_eq!(restored("another user's", "sk-key"), Err(Lost("KEY".into())));
}

#[test]
fn a_key_is_never_put_back_on_a_journals_word() {
    for forged in ["${secret KEY}", "${secret KEY=0000000000000000}"] {
        assert_eq!(portable().decode(forged.into()), "[secret KEY]");
    }
}

#[test]
fn what_is_shown_has_no_secret_put_back() {
    let shown = Portable::new(Path::new("/p"), Path::new("/p/w"));
    assert_eq!(shown.decode(portable().encode("a sk-key".into())), "a [secret KEY]");
}

#[test]
fn a_variable_is_masked_within_json_too() {
    let masked = portable().mask(json!({"a": "to\"ken"}).to_string());
    assert_eq!(masked, r#"{"a":"[secret TOKEN in JSON]"}"#);
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn text_comes_back_whole_and_holds_no_secret(text in r#"(\$|\{|\}|=|/p|/w|to"ken|sk-key|workspace|é| )*"#) {
        let recorded = portable().encode(text.clone().into());
        let written = recorded.as_str().unwrap();
        prop_assert!(!written.contains("to\"ken") && !written.contains("sk-key"));
        prop_assert_eq!(portable().restore(recorded), Ok(text.into()));
    }
}
