use planbox_sdk::json;
use validator_common::testing::{fails, passes, refuses};

use super::*;

#[test]
fn the_default_style_is_that_of_sphinx_codelinks() {
    for (output, title, kind, links) in [
        ("@ Größe, ID, req, [A, B]", "Größe", "req", json!(["A", "B"])),
        ("\u{feff}# emit=codelinks_comment\r\n\r\n@T,ID\r\n", "T", "impl", json!([])),
        (r"@T, ID, req\", "T", "req", json!([])),
        ("  // @T, ID, req, [ ]", "T", "req", json!([])),
        (r"@a\, \[b\] \\ \c, ID, req, [A\,B, C[1]]", r"a, [b] \ \c", "req", json!(["A,B", "C[1]"])),
    ] {
        let need = json!([{"title": title, "id": "ID", "type": kind, "links": links}]);
        passes::<CodelinksComment>(json!({}), output, need);
    }
}

#[test]
fn each_fault_names_its_line_and_the_form() {
    for (output, errors) in [
        ("Here:\n@T, ID\nAsk me @home, ok", &["line 1: `Here:` is not", "line 3"][..]),
        ("```\n@T\n```", &["line 2: `@T` has no `id`; write `@title, id, type, [links]`"]),
        ("@ , ID", &["has no `title`"]),
        ("@T, ID, req, A", &["`links` in square brackets"]),
        ("@T, ID, req, [A] or so", &["`links` in square brackets"]),
        ("@T, ID, req, [A], more", &["too many fields"]),
    ] {
        fails::<CodelinksComment>(json!({}), output, errors);
    }
}

#[test]
fn a_tailored_style_is_followed() {
    let config = json!({"oneline_style": {
        "start_sequence": "[[",
        "end_sequence": "]]",
        "field_split_char": "¦",
        "needs_fields": [{"name": "id"}, {"name": "to", "type": "list[str]", "default": ["X"]}],
    }});
    let needs = json!([{"id": "a, b", "to": ["C", "D"]}, {"id": "e", "to": ["X"]}]);
    passes::<CodelinksComment>(config.clone(), "[[a, b ¦ [C, D]]]\n/* [[e]] */", needs);
    fails::<CodelinksComment>(config, "[[a\n[[b]] done", &["write `[[id¦ [to]]]`", "line 2"]);
}

#[test]
fn a_style_that_cannot_work_is_refused() {
    for (fields, cause) in [
        (json!([]), "may not be empty"),
        (json!([{"name": "a"}, {"name": "a"}]), "`a` is there twice"),
        (json!([{"name": "a", "default": ""}, {"name": "b"}]), "put `b` before"),
        (json!([{"name": "a", "default": []}]), "not of its `type`"),
        (json!([{"name": "a", "kind": "str"}]), "unknown field `kind`"),
    ] {
        refuses::<CodelinksComment>(json!({"oneline_style": {"needs_fields": fields}}), cause);
    }
}
