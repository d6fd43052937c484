//! Where work that takes long is kept from one run to the next.

/// Where compiled components and the digests of packages are kept.
pub(crate) fn cache_folder() -> Option<std::path::PathBuf> {
    let chosen = std::env::var_os("RIG_CACHE_DIR").map(Into::into);
    chosen.or_else(|| Some(dirs::cache_dir()?.join("agent-rig")))
}
