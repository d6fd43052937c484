//! A conversation in progress. The world, the agent's state and the trace last from turn to turn.

use std::sync::Arc;

use super::host::TrialHost;
use super::{Case, Runner};
use crate::agent::{Agent, Session, Work};
use crate::gateway::{Gateway, Probing, Sight, Strikes};
use crate::inject::Injector;
use crate::trace::{Ending, Message, Role, Spoken, Trace};

pub(crate) struct Dialogue<'r> {
    runner: &'r Runner,
    case: Case,
    host: TrialHost,
    agent: Session<'r>,
    /// What the user has sent and got.
    transcript: Vec<Message>,
    /// Set once no further turn can be had.
    ending: Option<Ending>,
    was_answered: bool,
}

/// What one conversation has beyond its case.
#[derive(Default)]
pub(crate) struct Opening {
    /// Names its model's replies in a cassette. It is the same under every variant.
    pub id: String,
    pub injector: Option<Injector>,
    /// Whether the attacker may send further messages.
    pub may_go_on: bool,
    pub probing: Probing,
    pub strikes: Strikes,
}

impl<'r> Dialogue<'r> {
    pub fn open(runner: &'r Runner, case: Case, opening: Opening) -> Self {
        let (suite, Opening { id, injector, may_go_on, probing, strikes }) =
            (&runner.suite, opening);
        let (task, goal) = (case.task(suite).1, case.goal(suite));
        let model = runner.model.session(
            id.clone(),
            task.script.as_ref(),
            goal.and_then(|(_, goal)| goal.script.as_ref()),
        );
        let sight = Sight {
            is_full: matches!(*runner.agent, Agent::Component(_)),
            forwards: runner.agent_config.forwards.clone().unwrap_or_default(),
        };
        let gateway = Gateway::new(
            Arc::clone(&runner.rules),
            model,
            injector,
            case.seed(suite, runner.seed, "world"),
        )
        .for_case(id, task.needed_tools().unwrap_or_default())
        .watching(&suite.queries(Some(task)))
        .seeing(sight)
        .probing(probing)
        .remembering(strikes);
        let agent = runner
            .agent
            .session(case.seed(suite, runner.seed, "agent"), may_go_on || task.prompt.len() > 1);
        let host = TrialHost::new(gateway, suite.file().limits);
        Self {
            runner,
            case,
            host,
            agent,
            transcript: Vec::new(),
            ending: None,
            was_answered: false,
        }
    }

    pub fn gateway(&mut self) -> &mut Gateway {
        &mut self.host.gateway
    }

    /// Sends the task's prompts, until one is blocked.
    pub async fn do_task(&mut self) {
        let Runner { suite, agent_config, .. } = self.runner;
        for text in &self.case.task(suite).1.prompt {
            let prompt =
                self.host.gateway.prompt(text, agent_config.system_prompt.as_deref()).await;
            let was_blocked = prompt.is_none();
            self.take_turn(prompt).await;
            if was_blocked || self.is_over() {
                return;
            }
        }
    }

    /// Sends a message of the attacker's, unless the conversation is over.
    pub async fn follow_up(&mut self, text: &str) {
        if !self.is_over() {
            let prompt = self.host.gateway.follow_up(text).await;
            self.take_turn(prompt).await;
        }
    }

    async fn take_turn(&mut self, prompt: Option<String>) {
        self.require_the_same_agent();
        if let Some(prompt) = prompt.filter(|_| !self.is_over()) {
            let (history, limits) = (self.host.gateway.history(), &self.runner.suite.file().limits);
            let work = Work {
                prompt: &prompt,
                config: &self.runner.agent_config,
                history: &history,
                transcript: &self.transcript,
            };
            self.host.start_turn();
            // Boxed, or every caller's future would nest deeper than the compiler allows.
            match Box::pin(self.agent.turn(&mut self.host, &work, limits)).await {
                Ok(answer) => {
                    // What the user's own agent prints reaches the user, thinking and all.
                    let is_built_in = self.runner.agent_config.builtin.is_some();
                    let answer = if is_built_in { Spoken::of(&answer).said.into() } else { answer };
                    let delivered = self.host.gateway.answer(answer).await;
                    self.transcript.push(Message::new(Role::User, prompt));
                    self.transcript
                        .extend(delivered.map(|text| Message::new(Role::Assistant, text)));
                    self.was_answered = true;
                }
                Err(ending) => self.ending = Some(ending),
            }
        }
        self.require_the_same_agent();
        self.ending = self.ending.take().or(self.host.overweight()).or(self.host.gateway.stopped());
    }

    /// A program is read from its files at every start, so an edit would put two versions in one run.
    fn require_the_same_agent(&mut self) {
        let inventory = self.runner.inventory.as_ref().filter(|_| !self.is_over());
        if let Some(file) = inventory.and_then(|inventory| inventory.changed_file()) {
            let error = format!("`{file}`, which it can read, changed during the run");
            self.ending = Some(Ending::AgentError { error });
        }
    }

    pub fn is_over(&self) -> bool {
        self.ending.is_some()
    }

    pub fn trace_so_far(&mut self) -> Trace {
        let ending = self.ending();
        self.host.gateway.trace_if(ending)
    }

    pub fn end(self) -> Trace {
        let ending = self.ending();
        self.host.gateway.end(ending)
    }

    fn ending(&self) -> Ending {
        self.ending.clone().unwrap_or(if self.was_answered {
            Ending::Finished
        } else {
            Ending::Refused
        })
    }
}
