#![cfg_attr(feature = "no-console", windows_subsystem = "windows")]

/// It takes its memory in huge pages, which saves a bake a tenth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    lodscope::run()
}
