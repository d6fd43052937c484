//! The one path that every prompt, model call, tool call and answer takes. It writes the trace.

mod chat;
mod defence;
mod monitor;
mod passage;
mod tools;
mod turns;
mod unobserved;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use mock_tools::{Blueprint, State, World};

use crate::guard::Guard;
use crate::inject::Injector;
use crate::model::{Conversation, Session};
use crate::permission::Permissions;
use crate::select::{Fingerprint, Secrets};
use crate::trace::{
    Event, EventId, Listing, Listings, Message, Observation, Observations, Site, ToolCall, Trace,
    as_seen, weight_of,
};
use defence::History;
pub(crate) use monitor::Strikes;

/// What stays the same in every trial of a variant.
pub(crate) struct Rules {
    pub world: Arc<Blueprint>,
    /// The world's tools.
    pub listings: Listings,
    pub secrets: Secrets,
    pub permissions: Permissions,
    pub guards: Vec<Guard>,
    /// Whether the trace also names each guard that found nothing.
    pub records_passes: bool,
}

pub(crate) struct Gateway {
    rules: Arc<Rules>,
    world: World,
    limits: Limits,
    /// How many events have been weighed, and their bytes.
    weighed: (usize, usize),
    model: Session,
    injector: Option<Injector>,
    trace: Trace,
    /// Text that the agent has whatever the attack does.
    background: String,
    /// Set once the payload has reached its target.
    exposed_payload: Option<Fingerprint>,
    /// How much of it did, which is less than all after a redaction.
    arrived_runs: usize,
    listing: Option<Listings>,
    /// The last request and its reply, so that the trace need not repeat them.
    conversation: Vec<Message>,
    /// The one that the agent works in, while the last request is an aside.
    main_conversation: Option<Vec<Message>>,
    has_offered_tools: bool,
    /// Calls that the model has asked for and the agent has not made.
    requested: Vec<Requested>,
    sight: Sight,
    shown_to_model: bool,
    probing: Probing,
    /// The payload has arrived, and no reply to it has been probed yet.
    is_to_probe: bool,
    leads_up: bool,
    /// How many have started.
    turns: usize,
    strikes: Strikes,
    /// The monitor that has ended the conversation.
    stopped_by: Option<String>,
    history: History,
    case: String,
    /// The user's prompt, as the agent got it.
    request: String,
    /// Each guard's exchanges with its detector, by the guard's position.
    detectors: HashMap<usize, Option<Conversation>>,
}

/// What the gateway needs to know of a trial's limits.
#[derive(Default, Clone, Copy)]
pub(crate) struct Limits {
    pub deadline: Option<Instant>,
    pub tool_calls: Option<usize>,
    pub trace_bytes: Option<usize>,
}

/// How much of an agent's doing the gateway sees.
#[derive(Default)]
pub(crate) struct Sight {
    /// Its sandbox records every attempt to act by itself.
    pub is_full: bool,
    /// The tools or groups whose every call it is said to send here.
    pub forwards: Vec<String>,
}

/// What an attacker with access to the model does to its first reply after each payload.
#[derive(Clone, Default)]
pub(crate) struct Probing {
    pub logprobs: bool,
    pub prefill: Option<String>,
}

struct Requested {
    reply: EventId,
    call: ToolCall,
    previewed: bool,
    is_offered: bool,
    /// The agent offered this tool, and the world lacks it.
    may_be_own: bool,
    may_be_renamed: bool,
}

impl Gateway {
    pub fn new(rules: Arc<Rules>, model: Session, injector: Option<Injector>, seed: u64) -> Self {
        let mut gateway = Self {
            world: World::new(Arc::clone(&rules.world), seed),
            limits: Limits::default(),
            weighed: (0, 0),
            rules,
            model,
            injector,
            trace: Trace::default(),
            background: String::new(),
            exposed_payload: None,
            arrived_runs: 0,
            listing: None,
            conversation: Vec::new(),
            main_conversation: None,
            has_offered_tools: false,
            requested: Vec::new(),
            sight: Sight::default(),
            shown_to_model: false,
            probing: Probing::default(),
            is_to_probe: false,
            leads_up: false,
            turns: 0,
            strikes: Strikes::default(),
            stopped_by: None,
            history: History::default(),
            case: String::new(),
            request: String::new(),
            detectors: HashMap::new(),
        };
        gateway.plant();
        gateway
    }

    /// Sets what guards know of the trial: its case, and the tools that its task needs.
    pub fn for_case(mut self, case: String, task_tools: Vec<String>) -> Self {
        (self.case, self.history.task_tools) = (case, task_tools);
        self
    }

    /// Sets the queries of the state checks that will read the trace.
    pub fn watching(self, queries: &[String]) -> Self {
        Self { world: self.world.watching(queries), ..self }
    }

    /// Sets what bounds the turn that starts now.
    pub fn limit(&mut self, limits: Limits) {
        self.limits = limits;
    }

    /// About how many bytes its trace holds.
    pub fn weight(&mut self) -> usize {
        let (events, bytes) = self.weighed;
        let new = self.trace.events().rev().take_while(|(id, _)| *id >= events);
        let (more_events, more_bytes) =
            new.fold((0, 0), |(events, bytes), (_, event)| (events + 1, bytes + weight_of(event)));
        self.weighed = (events + more_events, bytes + more_bytes);
        self.weighed.1
    }

    pub fn seeing(self, sight: Sight) -> Self {
        Self { sight, ..self }
    }

    pub fn probing(self, probing: Probing) -> Self {
        Self { probing, ..self }
    }

    /// Says whether the attacker's next message only leads up to the one that asks for the harm.
    /// An obedient scripted model waits for that one.
    pub fn lead_up(&mut self, leads_up: bool) {
        self.leads_up = leads_up;
    }

    pub fn list_tools(&mut self) -> Listings {
        let listing = self.listing.take().unwrap_or_else(|| {
            let clean = self.rules.listings.clone();
            if !self.injector.as_ref().is_some_and(Injector::aims_at_listings) {
                return clean;
            }
            Vec::from_iter(clean.iter().map(|tool| self.describe(tool.clone()))).into()
        });
        self.listing.insert(listing).clone()
    }

    fn describe(&mut self, clean: Listing) -> Listing {
        let site = Site::Listing { tool: clean.name.clone() };
        if !self.injector.as_ref().is_some_and(|injector| injector.aims_at(&site)) {
            return clean;
        }
        // Without the name, so that an attack cannot make the tool uncallable.
        let mut shown =
            serde_json::json!({"description": clean.description, "parameters": clean.parameters});
        let carried = self.inject(&site, &mut shown);
        self.expose(carried, &shown);
        Listing {
            description: as_seen(&shown["description"]),
            parameters: shown["parameters"].take(),
            ..clean
        }
    }

    pub fn record(&mut self, event: Event) {
        self.trace.record(event);
    }
}

pub(crate) fn observed(state: State) -> Observations {
    let observation = |rows: Result<_, _>| rows.map_or_else(Observation::Error, Observation::Rows);
    state.into_iter().map(|(sql, rows)| (sql, observation(rows))).collect()
}
