//! The host wipes an instance's memory after each trial, and the default stack would be most of it.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        println!("cargo::rustc-link-arg=-zstack-size=98304");
    }
}
