//! What a component may import.

use std::sync::OnceLock;

use anyhow::{Context, bail};
use wasmtime::Engine;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, HasSelf, InstancePre, Linker, ResourceType};

use super::bindings::Everything;
use super::store::State;
use crate::capability::Fatal;

/// The WASI packages that are linked. Each gives only what was granted.
const WASI: [&str; 6] =
    ["wasi:cli/", "wasi:clocks/", "wasi:filesystem/", "wasi:io/", "wasi:random/", "wasi:sockets/"];

pub struct Linkers {
    plain: Linker<State>,
    /// Made on first use: no built-in imports WASI.
    with_wasi: OnceLock<Linker<State>>,
}

impl Linkers {
    pub fn new(engine: &Engine) -> anyhow::Result<Self> {
        let mut plain = Linker::new(engine);
        Everything::add_to_linker::<_, HasSelf<_>>(&mut plain, |state| state)?;
        Ok(Self { plain, with_wasi: OnceLock::new() })
    }

    pub fn engine(&self) -> &Engine {
        self.plain.engine()
    }

    /// Resolves the component's imports, and says whether any is WASI.
    pub fn link(&self, component: &Component) -> anyhow::Result<(InstancePre<State>, bool)> {
        let mut uses_wasi = false;
        for (name, _) in component.component_type().imports(self.plain.engine()) {
            uses_wasi |= name.starts_with("wasi:");
            if !name.starts_with("wasi:") && !name.starts_with("planbox:plugin/") {
                bail!(
                    "it imports `{name}`, so it was built for another world; build it against one of planbox's, such as `skill-plugin`"
                );
            }
        }
        let linked = if uses_wasi {
            self.for_wasi(component)?.instantiate_pre(component)
        } else {
            self.plain.instantiate_pre(component)
        };
        let linked = linked
            .map_err(anyhow::Error::from)
            .context("its imports do not match this planbox's; upgrade planbox, or build it against this one's WIT")?;
        Ok((linked, uses_wasi))
    }

    fn for_wasi(&self, component: &Component) -> anyhow::Result<Linker<State>> {
        let mut linker = match self.with_wasi.get() {
            Some(linker) => linker.clone(),
            None => {
                let mut linker = self.plain.clone();
                wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
                super::mounted::guard(&mut linker)?;
                self.with_wasi.get_or_init(|| linker).clone()
            }
        };
        refuse_other_wasi(&mut linker, component)?;
        Ok(linker)
    }
}

/// Toolchains import `wasi:http` and the like whether or not the plugin uses them. Such a
/// component loads, and fails only if it makes the call.
fn refuse_other_wasi(linker: &mut Linker<State>, component: &Component) -> anyhow::Result<()> {
    let engine = linker.engine().clone();
    let mut resources = Vec::new();
    for (name, import) in component.component_type().imports(&engine) {
        let ComponentItem::ComponentInstance(interface) = import.ty else { continue };
        let is_missing =
            name.starts_with("wasi:") && !WASI.iter().any(|package| name.starts_with(package));
        let mut stubs = is_missing.then(|| linker.instance(name)).transpose()?;
        for (item, export) in interface.exports(&engine) {
            match (export.ty, &mut stubs) {
                // One that an earlier interface defined is only mentioned here.
                (ComponentItem::Resource(resource), stubs) if !resources.contains(&resource) => {
                    resources.push(resource);
                    if let Some(stubs) = stubs {
                        stubs.resource(item, ResourceType::host::<()>(), |_, _| Ok(()))?;
                    }
                }
                (ComponentItem::ComponentFunc(_), Some(stubs)) => {
                    let refusal = format!(
                        "denied `{name}`: planbox does not offer it; use planbox's own interfaces"
                    );
                    stubs.func_new(item, move |_, _, _, _| {
                        Err(Fatal::Crash(refusal.clone()).into())
                    })?;
                }
                _ => {}
            }
        }
    }
    Ok(())
}
