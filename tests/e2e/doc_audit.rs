//! `examples/doc-audit`.

use crate::support::{Project, assert_has, repository};

const SUMMARY: &str = "\
# Documentation audit

- Markdown files: 2
- Links checked: 6
- Problems: 3
- Links not checked: 1
- External links, not followed: 1

## Problems

### `README.md`

- Line 4: `docs/gone.md`: no such file or folder
- Line 5: `docs/guide.md#tear-down`: no such heading or anchor

### `docs/guide.md`

- Line 3: `../main.rs#L9`: no such line

## Not checked

### `README.md`

- Line 6: `../elsewhere.md`: it leaves the audited folder
";

#[test]
fn it_finds_exactly_the_broken_links() {
    let project = Project::new();
    let readme = "# Top\n\n[a](docs/guide.md#set-up) [b](https://example.com) `[c](code.md)`\n\
                  [d](docs/gone.md)\n[e](docs/guide.md#tear-down)\n[f](../elsewhere.md)\n";
    let guide =
        "\u{feff}# Set up\r\n[g](/README.md#top) [h](../main.rs#L1)\r\n[i](../main.rs#L9)\r\n";
    project.write("site/README.md", readme).write("site/docs/guide.md", guide);
    project.write("site/main.rs", "fn main() {}\n");
    project.write("site/.gitignore", "build\n").write("site/build/old.md", "[j](gone.md)");

    let plan = repository().join("examples/doc-audit/plan.yaml");
    let ran = project.planbox(&["run", plan.to_str().unwrap(), "-i", "folder=site"]).exits(0);
    assert_eq!(ran.read("artefacts/doc-audit.md"), SUMMARY);
}

#[test]
fn the_manual_has_no_broken_link() {
    let (project, plan) = (Project::new(), "examples/doc-audit/plan.yaml");
    let mut command = project.command(&["run", plan, "--workspace"]);
    command.arg(&project.outside).current_dir(repository());
    let ran = project.wait(command.spawn().unwrap()).exits(0);
    assert_has(ran.read("artefacts/doc-audit.md"), "- Problems: 0\n");
}
