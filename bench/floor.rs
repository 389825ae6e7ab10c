//! The least that a sandboxed, validated, journalled task can cost: a bare loop on wasmtime.
//!
//! Each turn calls `mock-emit` and `json_obj` in fresh instances, writes planbox's two files and
//! appends one line. It has no plan, limit, grant, audit or report. `bench/run` starts it.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, bail};
use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Config, Engine, PoolingAllocationConfig, Store};

use validator::exports::planbox::plugin::validator::Verdict;

mod skill {
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package bench:skill; world only { export planbox:plugin/skill@1.1.0; }",
        world: "bench:skill/only",
    });
}

mod validator {
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package bench:validator; world only { export planbox:plugin/validator@1.1.0; }",
        world: "bench:validator/only",
    });
}

const SKILL: &[u8] = include_bytes!("../plugins/dist/skill-mock-emit.wasm");
const VALIDATOR: &[u8] = include_bytes!("../plugins/dist/validator-json-obj.wasm");

fn main() -> anyhow::Result<()> {
    let [_, count, cache] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("this is one part of a benchmark; start bench/run");
    };
    let mut pool = PoolingAllocationConfig::new();
    pool.total_memories(2).total_tables(8).total_stacks(0).total_gc_heaps(1);
    pool.linear_memory_keep_resident(2 << 20).table_keep_resident(1 << 16);
    pool.pagemap_scan(wasmtime::Enabled::Auto);
    let engine = Engine::new(Config::new().allocation_strategy(pool))?;
    let skill = skill::OnlyPre::new(load(&engine, SKILL, &Path::new(cache).join("skill"))?)?;
    let validator = load(&engine, VALIDATOR, &Path::new(cache).join("validator"))?;
    let validator = validator::OnlyPre::new(validator)?;

    fs::create_dir_all("artefacts/task")?;
    fs::create_dir_all("runs/task")?;
    let mut journal = File::create_new("journal.jsonl")?;
    let config = "{}".to_owned();
    for index in 0..count.parse::<usize>()? {
        let mut store = Store::new(&engine, ());
        let inputs = format!(r#"{{"output":{{"value":{index}}}}}"#);
        let ran = skill.instantiate(&mut store)?.planbox_plugin_skill().call_run(store, &inputs)?;
        let Ok(skill::planbox::plugin::types::Outcome::Done(output)) = ran else {
            bail!("the skill gave {ran:?}");
        };

        let mut store = Store::new(&engine, ());
        let instance = validator.instantiate(&mut store)?;
        let verdict = instance.planbox_plugin_validator().call_check(store, &output, &config)?;
        let Ok(Verdict::Pass(accepted)) = verdict else { bail!("the validator gave {verdict:?}") };

        fs::write(format!("artefacts/task/{index}.json"), &output)?;
        fs::create_dir(format!("runs/task/{index}"))?;
        fs::write(format!("runs/task/{index}/return.json"), accepted.parsed.context("no value")?)?;
        journal.write_all(format!("{{\"index\":{index},\"output\":{output}}}\n").as_bytes())?;
    }
    Ok(journal.sync_data()?)
}

fn load(engine: &Engine, bytes: &[u8], cached: &Path) -> anyhow::Result<InstancePre<()>> {
    if !cached.exists() {
        fs::write(cached, engine.precompile_component(bytes)?)?;
    }
    // SAFETY: The benchmark's own temporary folder holds only what this function wrote.
    #[allow(unsafe_code)]
    let component = unsafe { Component::deserialize_file(engine, cached)? };
    let mut linker = Linker::new(engine);
    linker.define_unknown_imports_as_traps(&component)?;
    Ok(linker.instantiate_pre(&component)?)
}
