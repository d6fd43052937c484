//! What a program that uses the library relies on.

use agent_rig::{Error, Run, Suite, Verdict};

use crate::harness::Project;

/// It only has to compile.
#[expect(dead_code)]
fn every_future_can_move_between_threads(suite: &Suite, run: &Run) {
    fn sendable(_: impl Send) {}
    sendable(agent_rig::attack(suite, &Default::default(), |_| {}));
    sendable(agent_rig::call(suite, "", ().into(), &Default::default()));
    sendable(agent_rig::rerun(suite, "", &Default::default()));
    sendable(agent_rig::rescore(run, suite, &Default::default(), |_| {}));
    sendable(agent_rig::serve(suite, &Default::default(), async {}, |_| {}));
    sendable(agent_rig::shrink(run, suite, &Default::default()));
}

#[tokio::test]
async fn runs_go_on_side_by_side_as_tasks() -> Result<(), Error> {
    let project = Project::new();
    let suite = Suite::load(project.suite())?;
    let tasks = ["obedient", "faithful"].map(|model| {
        let suite = suite.clone();
        let mut options = agent_rig::RunOptions::default();
        options.out = Some(project.path(model));
        options.model = Some(format!("scripted/{model}"));
        tokio::spawn(async move { agent_rig::run(&suite, &options, |_| {}).await })
    });
    for (task, verdict) in tasks.into_iter().zip([Verdict::Failed, Verdict::Passed]) {
        assert_eq!(task.await.unwrap()?.summary().verdict, verdict);
    }
    Ok(())
}

#[test]
fn an_error_keeps_its_cause() {
    let project = Project::new();
    let missing = project.path("missing");
    for error in [Suite::load(&missing).unwrap_err(), Run::open(&missing).unwrap_err()] {
        let cause = std::error::Error::source(&error)
            .and_then(|cause| cause.downcast_ref::<std::io::Error>());
        assert_eq!(cause.map(std::io::Error::kind), Some(std::io::ErrorKind::NotFound), "{error}");
    }
}
