mod peers;

use std::process::ExitCode;

/// The same allocator as the program uses.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    if std::env::var_os(peers::AS_PROGRAM).is_some() {
        return Ok(lodscope::run());
    }
    lodscope::tune_allocator();
    peers::run().map(|()| ExitCode::SUCCESS)
}
