//! Why bubblewrap cannot start. Its own message names the step that failed, and in a container it
//! blames the kernel for what the container's settings forbid.

use std::path::Path;

const INSTALL: &str = "install bubblewrap 0.8 or later and allow it user namespaces";

/// What bears on bubblewrap, of where the rig runs.
#[derive(Default)]
struct Machine {
    is_a_container: bool,
    filters_system_calls: bool,
    restricts_user_namespaces: bool,
    has_no_user_namespaces: bool,
}

/// The cause, and what to change.
pub(super) fn behind(message: &str) -> (String, &'static str) {
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let setting = |name: &str| read(&format!("/proc/sys/{name}")).trim().to_owned();
    let machine = Machine {
        is_a_container: ["/.dockerenv", "/run/.containerenv"]
            .iter()
            .any(|sign| Path::new(sign).exists())
            || std::env::var_os("KUBERNETES_SERVICE_HOST").is_some(),
        filters_system_calls: read("/proc/self/status").contains("Seccomp:\t2"),
        restricts_user_namespaces: setting("kernel/apparmor_restrict_unprivileged_userns") == "1",
        has_no_user_namespaces: setting("user/max_user_namespaces") == "0"
            || setting("kernel/unprivileged_userns_clone") == "0",
    };
    match explain(message, &machine) {
        Some((cause, remedy)) => (format!("{cause} ({message})"), remedy),
        None => (message.into(), INSTALL),
    }
}

fn explain(message: &str, machine: &Machine) -> Option<(&'static str, &'static str)> {
    let says = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
    let has_no_namespace = says(&["new namespace"]);
    Some(if says(&["Unknown option"]) {
        ("this bubblewrap is too old", INSTALL)
    } else if says(&["mount proc", "max_user_namespaces:"]) && !has_no_namespace {
        (
            "the container masks parts of /proc",
            "give Docker `--security-opt systempaths=unconfined`, or a pod `hostUsers: false` and `procMount: Unmasked`",
        )
    } else if has_no_namespace && machine.has_no_user_namespaces {
        (
            "user namespaces are switched off",
            "raise the sysctl `user.max_user_namespaces`, and on Debian set `kernel.unprivileged_userns_clone=1`",
        )
    } else if has_no_namespace && (machine.filters_system_calls || machine.is_a_container) {
        (
            "the container's seccomp profile forbids new namespaces",
            "give Docker `--security-opt seccomp=unconfined`, or a pod `seccompProfile: {type: Unconfined}`",
        )
    } else if says(&["make / slave", "mount tmpfs"]) && machine.is_a_container {
        (
            "the container's AppArmor profile forbids mounts",
            "give Docker `--security-opt apparmor=unconfined`, or a pod `appArmorProfile: {type: Unconfined}`",
        )
    } else if says(&["uid map", "RTM_NEW"]) && machine.restricts_user_namespaces {
        (
            "AppArmor restricts user namespaces",
            "run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` on the host, or give bwrap an AppArmor profile",
        )
    } else {
        return None;
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_setting_that_is_in_the_way_is_named() {
        let container =
            Machine { is_a_container: true, filters_system_calls: true, ..Machine::default() };
        let ubuntu = Machine { restricts_user_namespaces: true, ..Machine::default() };
        let no_namespace = "bwrap: No permissions to create new namespace, likely because the kernel does not allow non-privileged user namespaces.";
        for (message, machine, setting) in [
            (no_namespace, &container, "seccomp=unconfined"),
            (
                "bwrap: Can't mount proc on /newroot/proc: Operation not permitted",
                &container,
                "systempaths",
            ),
            ("bwrap: Failed to make / slave: Permission denied", &container, "apparmor=unconfined"),
            ("bwrap: setting up uid map: Permission denied", &ubuntu, "apparmor_restrict"),
        ] {
            assert!(explain(message, machine).unwrap().1.contains(setting), "{message}");
        }
        assert_eq!(explain(no_namespace, &Machine::default()), None);
    }
}
