//! The `triptime` binary.

fn main() -> std::process::ExitCode {
    triptime::main(triptime::REGISTRY)
}
