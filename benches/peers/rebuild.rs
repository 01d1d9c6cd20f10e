//! A folder baked twice.

use std::path::Path;

use lodscope_base::cancel::Task;
use lodscope_formats::{LevelFormat, Links};
use lodscope_store as store;
use lodscope_store::batch::{Batch, Done};
use lodscope_store::{Shard, batch};

use super::Fallible;
use super::speed::{generated, least, line, seconds};

pub(crate) fn run(scratch: &Path) -> Fallible<()> {
    let folders = [scratch.join("library")];
    for index in 0..100 {
        let bytes = LevelFormat::Glb.write(&generated(500 + index * 10)?, &Links::default())?;
        store::write_atomically(&folders[0].join(format!("{index}.glb")), bytes, &Task::default())?;
    }
    let batch = Batch::default();

    let bake = |should_write: bool| {
        let mut are_right = true;
        let inputs = || store::gather(&folders, None, false, Shard::WHOLE);
        let (taken_s, ()) = seconds(|| {
            Ok(batch::run(&batch, inputs(), &Task::default(), |outcome| {
                are_right &=
                    matches!(outcome, Ok(Done::Chain { saved, .. }) if saved.written.is_empty() != should_write)
            })?)
        })?;
        if are_right { Ok(taken_s) } else { Err("the batch did not write what it should".into()) }
    };
    let first_s = bake(true);
    line("Second bake of 100 assets of 500 to 1,500 triangles", least(|| bake(false))?, "The first", first_s);
    Ok(())
}
