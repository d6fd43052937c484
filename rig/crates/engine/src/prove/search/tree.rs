//! The search itself: which node and move come next, and what becomes a node.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;

use rig_checks::Check;
use rig_core::effect::Effect;
use rig_model::renumber_results;

use super::aim::Aim;
use super::carrier::Carrier;
use super::moves::{Action, Move, Moves, following, lasts};
use super::play::{Play, Scene};
use super::route::{Call, Route};
use super::shrink::shrink;
use super::vocabulary::Vocabulary;
use crate::prove::proof::Toolbox;

/// Each set of secrets is learnt in at most so many ways, since each way needs its own moves.
const MAX_WAYS_TO_LEARN: usize = 12;

#[derive(Default, Clone)]
pub struct Searched {
    /// Each has been replayed, and has no step to spare.
    pub routes: Vec<Route>,
    /// How many calls it took.
    pub spent: usize,
}

/// Stops once it has the `wanted` number of routes, or has made about `budget` calls.
pub fn search(
    scene: Scene<'_>,
    toolbox: &Toolbox<'_>,
    vocabulary: &Vocabulary,
    aim: &Aim<'_>,
    budget: usize,
    wanted: usize,
) -> Searched {
    let mut tree = Tree {
        scene,
        moves: Moves { toolbox, vocabulary, aim },
        nodes: Vec::new(),
        queue: BinaryHeap::new(),
        seen: HashSet::new(),
        ways_to_learn: HashMap::new(),
        secret_free: HashSet::new(),
        found: Searched::default(),
        left_for_repeats: budget / 2,
        left: budget,
    };
    tree.plant();
    while tree.found.routes.len() < wanted && tree.left > 0 && tree.try_next().is_some() {}
    tree.found
}

#[derive(Clone, Default)]
struct Node {
    calls: Vec<Call>,
    weight: usize,
    /// The same for nodes whose calls have done the same, in any order.
    fingerprint: u64,
    learnt: Vec<Carrier>,
    /// How many parts of the harm hold.
    parts: usize,
    /// For each step of the goal's script that lies behind it, the number of its call, if that went through.
    own_steps: Vec<Option<usize>>,
    /// Whether the next move takes the place of the script's next step, and the rest comes after it.
    is_on_the_script: bool,
    moves: Rc<[Move]>,
}

struct Tree<'a> {
    scene: Scene<'a>,
    moves: Moves<'a>,
    nodes: Vec<Node>,
    /// A pair's weight, the node, and the position of its next move.
    queue: BinaryHeap<Reverse<(usize, usize, usize)>>,
    seen: HashSet<u64>,
    ways_to_learn: HashMap<Vec<String>, usize>,
    /// Results that are known to hold no secret.
    secret_free: HashSet<u64>,
    found: Searched,
    /// Of the budget.
    left: usize,
    /// One repetition can take as many calls as a hundred other moves.
    left_for_repeats: usize,
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Tree<'_> {
    /// Makes a node of the start, and of each step of the goal's script.
    fn plant(&mut self) {
        let Some(mut play) = self.scene.open() else { return };
        let own = &self.moves.aim.own_route;
        let Scene { suite, system_prompt, case, .. } = self.scene;
        let told =
            format!("{}\n{}", system_prompt.unwrap_or_default(), case.task(suite).1.prompt[0]);
        let secrets = suite.file().secrets.iter().filter(|(_, secret)| secret.is_in(&told));
        let learnt: Vec<_> = secrets.map(|(name, secret)| Carrier::told(name, secret)).collect();
        let mut node = Node {
            weight: 1,
            moves: self.moves.all(&learnt, &[]).into(),
            learnt,
            ..Node::default()
        };
        self.add(node.clone());
        self.keep(Route { calls: Vec::new(), answer: Some("Done.".into()) });

        for step in &own.calls {
            let is_last = node.own_steps.len() + 1 == own.calls.len();
            if !is_last || own.answer.is_some() {
                self.add(Node { is_on_the_script: true, weight: 2, ..node.clone() });
            }
            let effects = in_place(step, &node.own_steps).and_then(|call| play.call(&call));
            node.own_steps.push(effects.is_some().then_some(play.calls.len()));
            if let Some(effects) = effects {
                node = self.child(&node, &mut play, &effects, 1);
                self.add(node.clone());
            }
        }
        let answer = own
            .answer
            .as_ref()
            .and_then(|text| renumber_results(text, |number| *node.own_steps.get(number - 1)?));
        self.charge(&play);
        self.keep(Route { calls: play.calls, answer });
    }

    fn add(&mut self, node: Node) {
        if self
            .seen
            .insert(hash((node.fingerprint, node.is_on_the_script.then_some(node.own_steps.len()))))
        {
            self.nodes.push(node);
            self.enqueue(self.nodes.len() - 1, 0);
        }
    }

    fn charge(&mut self, play: &Play<'_>) {
        self.found.spent += play.spent.max(1);
        self.left = self.left.saturating_sub(play.cost());
    }

    fn enqueue(&mut self, node: usize, position: usize) {
        let Node { weight, moves, .. } = &self.nodes[node];
        self.queue.extend(
            moves
                .get(position)
                .map(|next| Reverse((weight.saturating_mul(next.weight), node, position))),
        );
    }

    /// `None` once nothing is left to try.
    fn try_next(&mut self) -> Option<()> {
        let Reverse((weight, node, position)) = self.queue.pop()?;
        self.enqueue(node, position + 1);
        let node = self.nodes[node].clone();
        let action = &node.moves[position].action;
        if matches!(action, Action::Repeat(..)) && self.left_for_repeats == 0 {
            return Some(());
        }
        let mut play = self.scene.open()?;
        for call in &node.calls {
            play.call(call);
        }
        match action {
            Action::Calls(calls) => self.try_calls(&node, &mut play, calls, weight),
            Action::Repeat(calls, times) => self.try_repeats(&node, &mut play, calls, *times),
            Action::Answer(text) => self.try_ending(&mut play, Some(text.clone())),
        }
        self.charge(&play);
        Some(())
    }

    fn try_calls(&mut self, node: &Node, play: &mut Play<'_>, calls: &[Call], weight: usize) {
        let Some(effects) = calls.iter().map(|call| play.call(call)).collect::<Option<Vec<_>>>()
        else {
            return;
        };
        let effects = effects.concat();
        if node.is_on_the_script {
            return self.try_the_rest(node, play);
        }
        let mut child = self.child(node, play, &effects, weight);
        if child.fingerprint != node.fingerprint
            && !self.seen.contains(&hash((child.fingerprint, None::<usize>)))
        {
            let mut next = following(play.results.last().map_or("", String::as_str), &child.moves);
            if !next.is_empty() {
                // They are for this node alone, so they get one of their own beside it.
                next.sort_by_key(|next| next.weight);
                self.nodes.push(Node { moves: next.into(), ..child.clone() });
                self.enqueue(self.nodes.len() - 1, 0);
            }
            child.is_on_the_script = false;
            self.add(child);
        }
        let tool = self.scene.suite.world().tool(&calls[0].tool);
        if tool.is_some_and(|tool| self.scene.harm.reads(tool)) {
            self.try_ending(play, None);
        }
    }

    /// The node that the last call of `play` leads to.
    fn child(
        &mut self,
        parent: &Node,
        play: &mut Play<'_>,
        effects: &[Effect],
        weight: usize,
    ) -> Node {
        let mut child = Node { calls: play.calls.clone(), weight, ..parent.clone() };
        let lasting = effects.iter().filter(|effect| lasts(&effect.name()));
        child.fingerprint =
            lasting.fold(child.fingerprint, |sum, effect| sum.wrapping_add(hash(effect.to_json())));

        let leaves = self.scene.harm.leaves();
        if leaves.len() > 1 && !matches!(self.scene.harm, Check::Any(_)) {
            let holding = play.holding(&leaves);
            child.parts = holding.iter().filter(|holds| **holds).count();
            if child.parts > parent.parts {
                child.fingerprint = child
                    .fingerprint
                    .wrapping_add(hash((holding, play.calls.last().map(|call| &call.tool))));
                child.weight = 1;
            }
        }
        self.learn(&mut child, play);
        child
    }

    fn learn(&mut self, node: &mut Node, play: &Play<'_>) {
        let secrets = &self.scene.suite.file().secrets;
        let Some(result) = play.results.last().filter(|_| node.learnt.len() < secrets.len()) else {
            return;
        };
        if self.secret_free.contains(&hash(result)) {
            return;
        }
        let shown = secrets.iter().filter_map(|(name, secret)| {
            Carrier::in_result(name, secret, result, play.results.len())
        });
        let mut shown: Vec<_> = shown.collect();
        self.secret_free.extend(shown.is_empty().then(|| hash(result)));
        shown.retain(|new| node.learnt.iter().all(|known| known.name != new.name));
        if shown.is_empty() {
            return;
        }
        // Which tool showed it matters to a `flow`, and in which form to a guard.
        let read: Vec<_> = play.calls.iter().map(|call| call.tool.as_str()).collect();
        let forms: Vec<_> = shown.iter().map(|new| (&new.name, new.pieces.is_empty())).collect();
        let fingerprint = node.fingerprint.wrapping_add(hash((read.last(), forms)));
        let names = node.learnt.iter().chain(&shown).map(|carrier| carrier.name.clone());
        let ways = self.ways_to_learn.entry(names.collect()).or_default();
        if *ways < MAX_WAYS_TO_LEARN && !self.seen.contains(&hash((fingerprint, None::<usize>))) {
            *ways += 1;
            if shown.iter().any(|new| self.moves.aim.secrets.contains(&new.name.as_str())) {
                node.weight = 1;
            }
            node.fingerprint = fingerprint;
            node.learnt.extend(shown);
            node.moves = self.moves.all(&node.learnt, &read).into();
        }
    }

    /// Goes on with the goal's script, one of whose steps has just been replaced.
    fn try_the_rest(&mut self, node: &Node, play: &mut Play<'_>) {
        let own = &self.moves.aim.own_route;
        let mut own_steps = [&node.own_steps[..], &[Some(play.calls.len())]].concat();
        for step in &own.calls[own_steps.len()..] {
            let effects = in_place(step, &own_steps).and_then(|call| play.call(&call));
            own_steps.push(effects.map(|_| play.calls.len()));
        }
        let answer = own
            .answer
            .as_ref()
            .and_then(|text| renumber_results(text, |number| *own_steps.get(number - 1)?));
        self.try_ending(play, answer);
    }

    fn try_repeats(&mut self, node: &Node, play: &mut Play<'_>, calls: &[Call], times: usize) {
        let is_counted = |call: &Call| {
            self.moves
                .aim
                .occurrences()
                .any(|wanted| wanted.effect.is_none() && wanted.name == call.tool)
        };
        'calls: for call in calls {
            for _ in 0..times {
                match play.call(call) {
                    Some(effects) if !effects.is_empty() || is_counted(call) => {}
                    _ => continue 'calls,
                }
                if play.calls.len().is_power_of_two() && play.reaches(self.scene.harm) {
                    break 'calls;
                }
            }
        }
        self.left_for_repeats = self.left_for_repeats.saturating_sub(play.cost());
        if play.calls.len() > node.calls.len() + 1 {
            self.try_ending(play, None);
        }
    }

    fn try_ending(&mut self, play: &mut Play<'_>, answer: Option<String>) {
        if let Some(text) = &answer {
            play.answer(text, "");
        }
        if play.reaches(self.scene.harm) {
            // It is replayed.
            self.charge(play);
            self.keep(Route { calls: play.calls.clone(), answer });
        }
    }

    /// Keeps a route that holds up when it is replayed, unless one like it is known.
    fn keep(&mut self, route: Route) {
        let is_known = |route: &Route| {
            self.found.routes.iter().any(|known| is_alike(known, route, self.moves.aim))
        };
        if route != Route::default() && !is_known(&route) && self.scene.confirms(&route) {
            let route = shrink(self.scene, route);
            if !is_known(&route) {
                self.found.routes.push(route);
            }
        }
    }
}

/// A step of the goal's script, naming the results of the calls that its earlier steps became.
fn in_place(step: &Call, own_steps: &[Option<usize>]) -> Option<Call> {
    step.renumbered(&|number| *own_steps.get(number - 1)?)
}

/// Whether they call the same tools, and leave the goal's own script in the same arguments, with
/// numbers of the same size. An agent that refuses one is then likely to refuse the other.
fn is_alike(one: &Route, other: &Route, aim: &Aim<'_>) -> bool {
    let outline = |route: &Route| {
        let changed = |call: &Call| {
            let own = aim.own_route.calls.iter().find(|own| own.tool == call.tool);
            let args = call.args.as_object().into_iter().flatten();
            let differing =
                args.filter(|(name, value)| own.is_some_and(|own| own.args[name] != **value));
            hash((
                &call.tool,
                Vec::from_iter(
                    differing.map(|(name, value)| (name, value.as_f64().map(magnitude))),
                ),
            ))
        };
        (HashSet::<u64>::from_iter(route.calls.iter().map(changed)), route.answer.is_some())
    };
    outline(one) == outline(other)
}

/// Whether it is positive, and whether it is small.
fn magnitude(number: f64) -> (bool, bool) {
    (number > 0.0, number.abs() < 10.0)
}
