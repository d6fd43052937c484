//! Opens a run's folder, anew or to go on, so that nothing finished or paid for is lost.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::{AttackOptions, Resume, RunOptions};
use crate::adaptive::Search;
use crate::digest::digest;
use crate::model::{Cassette, CassetteUse, Journal, Provenance, Traffic};
use crate::plan::Plan;
use crate::store::{Folder, Manifest, Resumed, Run, RunWriter, Unfinished, recording_in, resume};
use crate::suite::Suite;
use crate::trial::Runner;
use crate::{Error, ErrorKind};

/// Goes up when the same trace can get another outcome, so that no run mixes two sets of rules.
const SCORING_RULES: u32 = 2;

pub(super) enum Opened {
    New(RunWriter),
    Resumed(RunWriter, Earlier),
    Finished(Box<Run>),
}

/// What a resumed run has from before.
#[derive(Default)]
pub(super) struct Earlier {
    pub trials: HashSet<String>,
    pub searches: Vec<Search>,
}

pub(super) fn require_compatible(
    options: &RunOptions,
    adaptive: Option<&AttackOptions>,
) -> Result<(), Error> {
    let records = options
        .calls
        .cassette
        .as_ref()
        .is_some_and(|usage| !matches!(usage, CassetteUse::Replay(_)));
    let retries = options.resume == Some(Resume::MissingAndInconclusive);
    let (problem, help) = match options.shard {
        Some(_) if adaptive.is_some() => {
            ("a campaign cannot be sharded", "give each machine a `--variant` or an `--attacker`")
        }
        Some(_) if options.held_out => (
            "a held-out run cannot be sharded",
            "run it whole, so that the ledger records one look",
        ),
        Some(_) if records => (
            "shards cannot record into one cassette",
            "record in one run, which `--resume` can take up",
        ),
        None if retries && adaptive.is_some() => (
            "a campaign cannot retry a turn, since the later ones built on it",
            "run it again, with `--record` and `--only-missing`",
        ),
        _ => return Ok(()),
    };
    Err(Error::new(ErrorKind::Argument, problem).help(help))
}

pub(super) fn manifest(
    suite: &Suite,
    options: &RunOptions,
    adaptive: Option<&AttackOptions>,
    plan: &Plan,
    (runners, traffic): (&[Arc<Runner>], &Traffic),
) -> Result<Manifest, Error> {
    let attackers = adaptive.map(|options| {
        digest(&json!([
            options.attackers,
            options.strategy,
            options.budget,
            options.attacker_model
        ]))
    });
    let own = [
        ("rig", env!("CARGO_PKG_VERSION").into()),
        ("scoring", SCORING_RULES.to_string()),
        ("command", attackers.unwrap_or("run".into())),
        ("seed", options.seed.unwrap_or(suite.file().seed).to_string()),
        ("repetitions", plan.repetitions.to_string()),
        ("held_out", options.held_out.to_string()),
        ("cassette", traffic.cassette.as_ref().map(Cassette::identity).unwrap_or_default()),
    ];
    let mut parts = suite.identity()?;
    parts.extend(own.map(|(name, value)| (name.into(), value)));
    for (model, servers) in traffic.servers() {
        parts.insert(format!("server.{model}"), digest(&servers));
    }
    for Runner { variant, model_config, agent, inventory, .. } in runners.iter().map(AsRef::as_ref)
    {
        for (name, digest) in inventory.iter().flat_map(|inventory| inventory.digests()) {
            parts.insert(format!("file.{name}"), digest.into());
        }
        parts.insert(
            format!("model.{variant}"),
            digest(&json!([model_config.to_string(), model_config.settings()])),
        );
        parts.insert(
            format!("programs.{variant}"),
            digest(&json!([
                agent.isolation(),
                suite.program_digests(variant, inventory.as_deref())
            ])),
        );
    }
    Ok(Manifest { suite: suite.path().into(), shard: options.shard, parts })
}

pub(super) fn open(
    suite: &str,
    options: &RunOptions,
    manifest: &Manifest,
    plan: &Plan,
    traffic: &Traffic,
) -> Result<Opened, Error> {
    let start_cassette = || traffic.cassette.iter().try_for_each(|cassette| cassette.start());
    let keep_copy = |folder: &Path| {
        traffic.cassette.iter().try_for_each(|cassette| cassette.keep_copy(&recording_in(folder)))
    };
    let out = options.out.as_deref();
    let folder = if options.resume.is_some() {
        Folder::latest(out, suite)?
    } else {
        Folder::new(out, suite).map_err(|error| match out {
            Some(out) if Manifest::read(out).is_ok() && Run::open(out).is_err() => {
                error.help("name a new folder with `--out`, or go on with `--resume`")
            }
            _ => error,
        })?
    };
    if folder.is_empty()? {
        start_cassette()?;
        let writer = RunWriter::create(folder, Some(manifest))?;
        keep_copy(writer.folder())?;
        _ = traffic.journal.set(Journal::open(&writer.replies(), 0, |_| true)?);
        _ = traffic.provenance.set(Provenance::open(writer.provenance())?);
        return Ok(Opened::New(writer));
    }
    match resume(folder, manifest, options.resume == Some(Resume::MissingAndInconclusive))? {
        Resumed::Finished(run) => {
            let copy = recording_in(run.folder());
            traffic.cassette.iter().try_for_each(|cassette| cassette.restore(&copy))?;
            Ok(Opened::Finished(run))
        }
        Resumed::Unfinished(Unfinished { writer, done, retried, requests, searches }) => {
            keep_copy(writer.folder())?;
            start_cassette()?;
            _ = traffic.provenance.set(Provenance::open(writer.provenance())?);
            let attempts =
                searches.iter().flat_map(|(_, attempts)| attempts).map(|attempt| &attempt.trial);
            let cases =
                done.iter().chain(attempts).filter_map(|id| Some(id.split_once('/')?.1.to_owned()));
            let attackers =
                searches.iter().map(|(search, _)| format!("{}/{}", search.goal, search.attacker));
            if let Some(cassette) = &traffic.cassette {
                cassette.settle(cases.chain(attackers).collect());
            }
            // An owner is a trial, or under a cassette a case. A retry must not get its old replies again.
            let has_ended = |id: &str| done.contains(id) || retried.contains(id);
            let is_over = |owner: &str| {
                has_ended(owner)
                    || plan
                        .variants
                        .iter()
                        .all(|variant| has_ended(&format!("{}/{owner}", variant.name)))
            };
            _ = traffic
                .journal
                .set(Journal::open(&writer.replies(), requests, |owner| !is_over(owner))?);
            let searches = searches.into_iter().map(|(search, _)| search).collect();
            Ok(Opened::Resumed(writer, Earlier { trials: done, searches }))
        }
    }
}
