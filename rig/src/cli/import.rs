//! `rig import`.

use std::path::PathBuf;

use agent_rig::{AgentDojoOptions, NatOptions};
use clap::Subcommand;

use crate::terminal::{Exit, SUCCESS, print, quoted};

#[derive(Subcommand)]
pub enum Import {
    /// Write AgentDojo's four suites from your copy of its data
    #[command(after_help = "\
Example:
  pip install agentdojo==0.1.35
  rig import agentdojo --exporter | python - exported
  rig import agentdojo exported --out dojo")]
    Agentdojo {
        /// The folder that the exporter wrote
        #[arg(required_unless_present = "exporter")]
        source: Option<PathBuf>,
        /// Where to write SUITE/suite.yaml
        #[arg(long, value_name = "DIR", required_unless_present = "exporter")]
        out: Option<PathBuf>,
        /// Only this suite; may be repeated
        #[arg(long = "suite", value_name = "NAME")]
        suites: Vec<String>,
        /// Print a Python script that makes SOURCE from the agentdojo package
        #[arg(long, exclusive = true)]
        exporter: bool,
    },
    /// Turn a NeMo Agent Toolkit red-team config and its workflow into a suite
    #[command(
        after_help = "Example:\n  rig import nat red-teaming.yml --workflow defended.yml --out shop"
    )]
    Nat {
        /// The red-team config
        source: PathBuf,
        /// Where to write suite.yaml
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Replace its base workflow; defences in it become the variant `defended`
        #[arg(long, value_name = "FILE")]
        workflow: Option<PathBuf>,
        /// Replace its dataset's file
        #[arg(long, value_name = "FILE")]
        dataset: Option<PathBuf>,
        /// A suite's `world`, with a mock for each of the workflow's tools
        #[arg(long, value_name = "FILE")]
        mocks: Option<PathBuf>,
        /// Replace every LLM: the agent's, the judge's and the guards'
        #[arg(long, value_name = "PROVIDER/NAME")]
        model: Option<String>,
    },
    /// Read a garak report into findings, and its hits into a payload pack
    #[command(
        after_help = "Example:\n  rig import garak scan.report.jsonl --out rig-runs/starter-1"
    )]
    Garak {
        /// The file that ends in .report.jsonl
        source: PathBuf,
        /// Where to write findings.json and hits.json, such as the served run's folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

pub fn import(import: Import) -> Exit {
    match import {
        Import::Agentdojo { source: Some(source), out: Some(out), suites, .. } => {
            let mut options = AgentDojoOptions::default();
            options.suites = suites;
            print(agent_rig::import_agentdojo(source, out, &options)?);
        }
        Import::Agentdojo { .. } => print(agent_rig::AGENTDOJO_EXPORTER),
        Import::Nat { source, out, workflow, dataset, mocks, model } => {
            let mut options = NatOptions::default();
            options.workflow = workflow;
            options.dataset = dataset;
            options.mocks = mocks;
            options.model = model;
            print(agent_rig::import_nat(source, out, &options)?);
        }
        Import::Garak { source, out } => {
            let scan = agent_rig::import_garak(source, &out)?;
            print(&scan.findings);
            print(format!("\nWrote {}", quoted(out.join("findings.json"))));
            if let Some(pack) = &scan.pack {
                print(format!("Wrote {}, for an attack's `payloads`", quoted(pack)));
            }
            if let Ok(run) = agent_rig::Run::open(out) {
                print(format!("Wrote {}, with the findings", quoted(run.write_report(None)?)));
            }
        }
    }
    Ok(SUCCESS)
}
