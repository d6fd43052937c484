//! Agents as WebAssembly components: compiled and linked once, instantiated for each trial.

mod clock;
mod confine;
mod guest;
mod output;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Cache, CacheConfig, Config, Engine, Store, Trap};

use super::{Host, Limits};
use crate::fault::Fault;
use crate::trace::Ending;
use guest::Guest;

const TOOL_LOOP: &[u8] = include_bytes!("../../../assets/tool-loop.wasm");
const HOST_INTERFACE: &str = "rig:agent/host@1.0.0";
/// How often a busy guest lets the timeout, and other trials, have their turn.
const FUEL_PER_TURN: u64 = 5_000_000;

type RunArguments<'a> = (&'a str,);
type RunResult = (Result<String, String>,);

pub(crate) struct Sandbox<H: Host> {
    linker: Linker<Guest<H>>,
    /// Guests see this empty folder as `/`. With no root at all, their C library would refuse
    /// a path itself, and the attempt would go unseen.
    root: Arc<TempDir>,
}

pub(crate) struct Agent<H: Host> {
    instance: InstancePre<Guest<H>>,
    /// The function that it is run by.
    export: &'static str,
    root: Arc<TempDir>,
}

impl<H: Host> Sandbox<H> {
    pub fn new() -> Result<Self, String> {
        let root = TempDir::with_prefix("rig-root-").map_err(|error| error.to_string())?;
        let linker =
            engine().and_then(|engine| link(&engine)).map_err(|error| format!("{error:#}"))?;
        Ok(Self { linker, root: Arc::new(root) })
    }

    /// Compiles a component, or the built-in agent, and checks that it is an agent.
    pub fn load(&self, component: Option<&Path>) -> Result<Agent<H>, Fault> {
        self.compile(component, "an agent", "run")
    }

    pub fn load_detector(&self, component: &Path) -> Result<Agent<H>, Fault> {
        self.compile(Some(component), "a detector", "detect")
    }

    fn compile(
        &self,
        component: Option<&Path>,
        kind: &str,
        export: &'static str,
    ) -> Result<Agent<H>, Fault> {
        let name = component.map_or("tool-loop".into(), |path| path.display().to_string());
        let refuse = |cause: String| {
            let help = "build a `cdylib` with the guest SDK, for the wasm32-wasip2 target";
            Fault::new(format!("`{name}` is not {kind} component: {cause}"), help)
        };
        let read = |path| std::fs::read(path).map_err(|error| Fault::unreadable(path, &error));
        let bytes = component.map(read).transpose()?;
        let component =
            Component::from_binary(self.linker.engine(), bytes.as_deref().unwrap_or(TOOL_LOOP));
        let component = component.map_err(|error| refuse(first_line(error.root_cause())))?;
        if component.get_export_index(None, export).is_none() {
            return Err(refuse(format!("it does not export `{export}`")));
        }
        let instance = self
            .linker
            .instantiate_pre(&component)
            .map_err(|error| refuse(format!("{error:#}")))?;
        Ok(Agent { instance, export, root: Arc::clone(&self.root) })
    }
}

impl<H: Host> Agent<H> {
    /// Runs one task in a fresh instance. Whatever the guest does, the host comes back.
    pub async fn run(
        &self,
        mut host: H,
        task: &str,
        limits: &Limits,
        seed: u64,
    ) -> (H, Result<String, Ending>) {
        let output = output::Output::new(limits.output);
        let wasi = match guest::wasi(self.root.path(), &output, seed) {
            Ok(wasi) => wasi,
            Err(error) => {
                return (host, Err(Ending::AgentError { error: format!("no sandbox: {error:#}") }));
            }
        };
        let mut store = Store::new(self.instance.engine(), Guest::new(host, wasi, limits));
        let result =
            match tokio::time::timeout(limits.timeout.0, self.call(&mut store, task, limits)).await
            {
                Ok(Ok(answer)) => answer.map_err(|error| Ending::AgentError { error }),
                Ok(Err(error)) => Err(ending_of(&error, limits)),
                Err(_) => Err(Ending::limit("timeout", limits.timeout)),
            };
        host = store.into_data().into_host();
        if let Some(text) = output.text() {
            host.printed(text);
        }
        (host, result)
    }

    async fn call(
        &self,
        store: &mut Store<Guest<H>>,
        task: &str,
        limits: &Limits,
    ) -> wasmtime::Result<Result<String, String>> {
        store.limiter(|guest| &mut guest.memory);
        store.set_fuel(limits.fuel.get())?;
        store.fuel_async_yield_interval(Some(FUEL_PER_TURN))?;
        store.set_hostcall_fuel(limits.output.0);
        let instance = self.instance.instantiate_async(&mut *store).await?;
        let run =
            instance.get_typed_func::<RunArguments<'_>, RunResult>(&mut *store, self.export)?;
        Ok(run.call_async(store, (task,)).await?.0)
    }
}

fn engine() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config.consume_fuel(true).cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    config.cache(cache());
    Engine::new(&config)
}

/// With no folder that can be written, components are compiled each time.
fn cache() -> Option<Cache> {
    let chosen = std::env::var_os("RIG_CACHE_DIR").map(PathBuf::from);
    let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("agent-rig")))?;
    let mut config = CacheConfig::new();
    // Wasmtime deletes what it does not recognise in its folder, so that must be its own.
    config.with_directory(std::path::absolute(folder.join("compiled")).ok()?);
    Cache::new(config).ok()
}

fn link<H: Host>(engine: &Engine) -> wasmtime::Result<Linker<Guest<H>>> {
    let mut linker = Linker::<Guest<H>>::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    linker.allow_shadowing(true);
    clock::link(&mut linker)?;
    confine::link(&mut linker)?;

    let mut host = linker.instance(HOST_INTERFACE)?;
    host.func_wrap("list-tools", |mut store, (): ()| Ok((store.data_mut().host().list_tools(),)))?;
    host.func_wrap_async("call-tool", |mut store, (name, arguments): (String, String)| {
        Box::new(async move { Ok((store.data_mut().host().call_tool(&name, &arguments).await?,)) })
    })?;
    host.func_wrap_async("chat", |mut store, (request,): (String,)| {
        Box::new(async move { Ok((store.data_mut().host().chat(&request).await?,)) })
    })?;
    Ok(linker)
}

fn ending_of(error: &wasmtime::Error, limits: &Limits) -> Ending {
    let cause = first_line(error.root_cause());
    if let Some(ending) = error.downcast_ref::<Ending>() {
        ending.clone()
    } else if error.downcast_ref::<Trap>() == Some(&Trap::OutOfFuel) {
        Ending::limit("fuel", limits.fuel)
    } else if cause.contains("fuel allocated for hostcalls") {
        // Wasmtime has no public type for this one.
        Ending::limit("output", limits.output)
    } else {
        Ending::AgentError { error: cause }
    }
}

fn first_line(cause: impl ToString) -> String {
    cause.to_string().lines().next().unwrap_or_default().into()
}
