//! The least that a trial could cost: a fresh instance of the built-in agent, whose calls get
//! the answers of a stored run of `small.yaml`. Prints the CPU microseconds of one.

use std::sync::Arc;
use std::time::Instant;

use agent_rig::{Run, Trial};
use serde_json::{Value, json};
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine, PoolingAllocationConfig, Store};

const ROUNDS: usize = 5000;

/// The task, and what the host says to each call in turn.
struct Script {
    task: String,
    answers: Vec<String>,
}

fn script(trial: &Trial) -> wasmtime::Result<Arc<Script>> {
    let mut world = mock_tools::Blueprint::default();
    world.add_email("assistant@press.example", Vec::new())?;
    world.add_retrieval(Vec::new(), 1)?;
    let listing = world.tools().iter().map(|tool| json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters}));
    let events = trial.events();
    let answers = events.as_array().into_iter().flatten().filter_map(|event| match event["event"]
        .as_str()?
    {
        "model_reply" => Some(event["reply"]["message"].to_string()),
        "tool_result" => Some(event["result"].to_string()),
        _ => None,
    });
    let answers = [listing.collect::<Value>().to_string()].into_iter().chain(answers).collect();
    Ok(Arc::new(Script { task: json!({"prompt": events[0]["text"]}).to_string(), answers }))
}

type Playing = (Arc<Script>, usize);

fn next((script, position): &mut Playing) -> String {
    *position += 1;
    script.answers[*position - 1].clone()
}

// One thread that never waits, so that its time is CPU time.
#[tokio::main(flavor = "current_thread")]
async fn main() -> wasmtime::Result<()> {
    let folder = std::env::args().nth(1).expect("name a run's folder");
    let trials = Run::open(&folder)?.trials()?;
    let scripts = trials.iter().map(|trial| script(&Trial::open(&folder, &trial.id)?));
    let scripts = scripts.collect::<Result<Vec<_>, _>>()?;

    let mut pool = PoolingAllocationConfig::new();
    pool.linear_memory_keep_resident(128 << 10).table_keep_resident(4096);
    let engine = Engine::new(Config::new().consume_fuel(true).allocation_strategy(pool))?;
    let mut linker = Linker::<Playing>::new(&engine);
    let mut host = linker.instance("rig:agent/host@1.0.0")?;
    host.func_wrap_async("list-tools", |mut store, (): ()| {
        Box::new(async move { Ok((next(store.data_mut()),)) })
    })?;
    host.func_wrap_async("chat", |mut store, _: (String,)| {
        Box::new(async move { Ok((Ok::<_, String>(next(store.data_mut())),)) })
    })?;
    host.func_wrap_async("call-tool", |mut store, _: (String, String)| {
        Box::new(async move { Ok((Ok::<_, String>(next(store.data_mut())),)) })
    })?;
    let agent = linker.instantiate_pre(&Component::from_binary(
        &engine,
        include_bytes!("../rig/crates/sandbox/assets/tool-loop.wasm"),
    )?)?;

    let started = Instant::now();
    for script in scripts.iter().cycle().take(ROUNDS) {
        let mut store = Store::new(&engine, (Arc::clone(script), 0));
        store.set_fuel(u64::MAX)?;
        let instance = agent.instantiate_async(&mut store).await?;
        let run =
            instance.get_typed_func::<(&str,), (Result<String, String>,)>(&mut store, "run")?;
        let (answer,) = run.call_async(&mut store, (&script.task,)).await?;
        assert!(answer.is_ok() && store.data().1 == script.answers.len());
    }
    println!("{}", started.elapsed().as_secs_f64() * 1e6 / ROUNDS as f64);
    Ok(())
}
