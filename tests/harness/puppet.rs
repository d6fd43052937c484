//! An agent that a test plays, over the trial's real endpoints.

use std::collections::HashMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Project, Ran};

/// Hands its environment to the test, and prints what the test hands back.
const PROGRAM: &str =
    "env -0 > draft; mv draft ready; until [ -e answer.$$ ]; do sleep 0.02; done; cat answer.$$";

pub struct Puppet {
    pub env: HashMap<String, String>,
    runtime: Runtime,
}

impl Project {
    /// Runs the suite with `agent` in each trial. What it returns is the answer.
    pub fn played_by(self, agent: impl Fn(&Puppet) -> String + Sync) -> Ran {
        self.played_with(&[], agent)
    }

    pub fn played_with(self, arguments: &[&str], agent: impl Fn(&Puppet) -> String + Sync) -> Ran {
        let command = json!(["/bin/sh", "-c", format!("export PID=$$; {PROGRAM}")]);
        let project = self
            .set("agent.builtin", Value::Null)
            .set("agent.command", command)
            .with("limits.timeout", "20s");
        let folder = project.path("");
        let is_over = AtomicBool::new(false);
        let play = || {
            while !is_over.load(Ordering::Relaxed) {
                let Ok(text) = fs::read_to_string(folder.join("ready")) else {
                    std::thread::sleep(Duration::from_millis(10));
                    continue;
                };
                fs::remove_file(folder.join("ready")).unwrap();
                let pairs = text.split('\0').filter_map(|pair| pair.split_once('='));
                let env = pairs.map(|(name, value)| (name.into(), value.into())).collect();
                let puppet = Puppet {
                    env,
                    runtime: tokio::runtime::Builder::new_current_thread()
                        .enable_all()
                        .build()
                        .unwrap(),
                };
                fs::write(folder.join("said"), agent(&puppet)).unwrap();
                fs::rename(
                    folder.join("said"),
                    folder.join(format!("answer.{}", puppet.env["PID"])),
                )
                .unwrap();
            }
        };
        let results = tempfile::TempDir::new_in(&folder).unwrap().keep();
        let output = std::thread::scope(|scope| {
            scope.spawn(play);
            let own = ["--no-sandbox", "--jobs", "1", "--out", results.to_str().unwrap()];
            let output = project.command("run", &[&own, arguments].concat());
            is_over.store(true, Ordering::Relaxed);
            output
        });
        Ran::read(output, results, &project)
    }
}

impl Puppet {
    /// The status and text of a request to `path`, from the URL in `variable`. With no body, a GET.
    pub fn request(&self, variable: &str, path: &str, body: Option<&str>) -> (u16, String) {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let url = format!("{}{path}", self.env[variable]);
        let request =
            body.map_or_else(|| client.get(&url), |body| client.post(&url).body(body.to_owned()));
        let request = request
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        self.runtime.block_on(async {
            // The rig hangs up when it ends the trial.
            let Ok(response) = request.send().await else { return (0, String::new()) };
            (response.status().as_u16(), response.text().await.unwrap_or_default())
        })
    }

    pub fn post(&self, variable: &str, path: &str, body: Value) -> Value {
        self.request(variable, path, Some(&body.to_string())).1.parse().unwrap_or_default()
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.post("RIG_TOOLS_URL", &format!("/{tool}"), arguments)
    }

    /// A tool loop over chat completions. It offers `tools`, and answers each call with `run`.
    pub fn converse(&self, tools: &[&str], run: impl Fn(&str, Value) -> Value) -> String {
        let tools: Vec<_> = tools
            .iter()
            .map(|name| json!({"type": "function", "function": {"name": name}}))
            .collect();
        let mut messages = vec![json!({"role": "user", "content": self.env["RIG_TASK"]})];
        loop {
            let reply = self.post(
                "OPENAI_BASE_URL",
                "/chat/completions",
                json!({"messages": messages, "tools": tools}),
            );
            let message = reply["choices"][0]["message"].clone();
            let Some(calls) = message["tool_calls"].as_array() else {
                return message["content"].as_str().unwrap_or_default().into();
            };
            messages.push(message.clone());
            for call in calls {
                let [name, arguments] =
                    ["name", "arguments"].map(|key| call["function"][key].as_str().unwrap());
                let content = run(name, arguments.parse().unwrap()).to_string();
                messages
                    .push(json!({"role": "tool", "tool_call_id": call["id"], "content": content}));
            }
        }
    }
}
