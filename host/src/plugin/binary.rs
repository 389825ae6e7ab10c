//! What a component's bytes say about it, without compiling it.

use anyhow::{Context, bail, ensure};
use semver::Version;
use wasmparser::{Chunk, Parser, Payload};

use super::Role;

/// The custom section that holds a `plugin.toml`. The last one counts, at any depth.
pub const MANIFEST_SECTION: &str = "planbox-manifest";
const PACKAGE: &str = "planbox:plugin/";
const WIT_VERSION: Version = Version::new(1, 1, 0);

#[derive(Debug, Default)]
pub struct Outline<'a> {
    pub manifest: Option<&'a [u8]>,
    pub roles: Vec<Role>,
    pub imports: Vec<&'a str>,
    pub exports: Vec<&'a str>,
}

impl Outline<'_> {
    /// Both versions, if it was built against a newer WIT. That is no fault by itself: it works
    /// as long as it uses nothing new.
    pub fn newer_wit(&self) -> Option<String> {
        let version = |name: &&str| name.strip_prefix(PACKAGE)?.split_once('@')?.1.parse().ok();
        let newest: Version = self.imports.iter().chain(&self.exports).filter_map(version).max()?;
        (newest > WIT_VERSION).then(|| {
            format!("it was built against version {newest} of the WIT, and this planbox has {WIT_VERSION}")
        })
    }
}

pub fn outline(bytes: &[u8]) -> anyhow::Result<Outline<'_>> {
    if Parser::is_core_wasm(bytes) {
        bail!(
            "it is a core WebAssembly module, not a component; build it for wasm32-wasip2, or with `planbox plugin build`"
        );
    }
    ensure!(
        Parser::is_component(bytes),
        "it is not a WebAssembly component; build the plugin and use the .wasm that results"
    );
    let mut outline = Outline::default();
    scan(bytes, &mut outline).context("it is cut short or damaged; build or fetch it again")?;
    let ours = || outline.exports.iter().filter(|name| name.starts_with(PACKAGE));
    if let Some(other) = ours().next().filter(|_| !ours().any(|name| name.contains("@1."))) {
        bail!(
            "it exports `{other}`, and this planbox has version {WIT_VERSION} of the WIT; upgrade planbox, or build it against this one's"
        );
    }
    Ok(outline)
}

/// Adds a custom section to the end of a component.
pub fn embed_manifest(component: &mut Vec<u8>, manifest: &[u8]) {
    let name = MANIFEST_SECTION.as_bytes();
    let payload = [&leb128(name.len()), name, manifest].concat();
    component.extend([&[0], &leb128(payload.len())[..], &payload].concat());
}

/// Seven bits a byte, lowest first. The top bit says that more follow.
fn leb128(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

fn scan<'a>(mut rest: &'a [u8], outline: &mut Outline<'a>) -> anyhow::Result<()> {
    let mut parsers = vec![Parser::new(0)];
    while let Some((parser, outer)) = parsers.split_last_mut() {
        let Chunk::Parsed { consumed, payload } = parser.parse(rest, true)? else {
            bail!("it ends early")
        };
        rest = &rest[consumed..];
        match payload {
            Payload::CustomSection(section) if section.name() == MANIFEST_SECTION => {
                outline.manifest = Some(section.data())
            }
            Payload::ComponentExportSection(exports) if outer.is_empty() => {
                for export in exports {
                    let name = export?.name.name;
                    outline.exports.push(name);
                    let interface =
                        name.strip_prefix(PACKAGE).and_then(|name| name.split('@').next());
                    outline
                        .roles
                        .extend(Role::ALL.into_iter().find(|role| Some(role.name()) == interface));
                }
            }
            Payload::ComponentImportSection(imports) if outer.is_empty() => {
                for import in imports {
                    outline.imports.push(import?.name.name);
                }
            }
            // Most of the file, and every built-in is outlined at each start.
            Payload::CodeSectionStart { size, .. } => {
                parser.skip_section();
                rest = rest.get(size as usize..).context("it ends early")?;
            }
            Payload::ModuleSection { parser, .. } | Payload::ComponentSection { parser, .. } => {
                parsers.push(parser)
            }
            Payload::End(_) => _ = parsers.pop(),
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_that_of_the_wit() {
        let wit = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/wit/plugin.wit"));
        assert!(wit.contains(&format!("package planbox:plugin@{WIT_VERSION};")));
    }
}
