use std::fs;

use lodscope_base::cancel::Task;
use lodscope_store::transaction::{OutputFile, Transaction, finish_interrupted, staging_folder};

#[test]
fn a_save_cut_short_at_any_step_is_finished_by_the_next_run() {
    for steps_taken in 0..=2 {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let new = ["a_LOD1.glb", "a_LOD2.glb", "a.lod.json"]
            .map(|name| OutputFile::new(name.into(), format!("new {name}").into_bytes()));
        for file in &new {
            fs::write(at(&file.written.file), "old").unwrap();
        }

        let manifest = at("a.lod.json");
        let mut transaction = Transaction::open(&manifest, &Task::default()).unwrap();
        for file in &new {
            transaction.write(file);
        }
        transaction.stage().unwrap();
        drop(transaction);
        for (index, file) in new.iter().enumerate().take(steps_taken) {
            fs::rename(staging_folder(&manifest).join(index.to_string()), at(&file.written.file)).unwrap();
        }
        assert_eq!(fs::read(&manifest).unwrap(), b"old");

        finish_interrupted(&manifest, &Task::default()).unwrap();
        assert!(new.iter().all(|file| fs::read(at(&file.written.file)).unwrap() == *file.bytes));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }
}

#[test]
fn a_step_that_cannot_be_taken_fails_the_save() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("out/a.lod.json");
    let writing = |file: &str| {
        let mut transaction = Transaction::open(&manifest, &Task::default()).unwrap();
        transaction.write(&OutputFile::new(file.into(), *b"ours"));
        transaction
    };
    assert!(writing("../a_LOD1.glb").commit().unwrap_err().to_string().contains("leads out"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    let transaction = writing("a_LOD1.glb");
    fs::write(manifest.with_file_name("a_LOD1.glb"), "theirs").unwrap();
    assert!(transaction.commit().unwrap_err().to_string().contains("another program"));
    assert_eq!(fs::read(manifest.with_file_name("a_LOD1.glb")).unwrap(), b"theirs");
}

#[test]
fn a_save_cut_short_while_staging_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = folder.path().join("a.lod.json");
    fs::create_dir(staging_folder(&manifest)).unwrap();
    fs::write(staging_folder(&manifest).join("0"), "half a fi").unwrap();
    finish_interrupted(&manifest, &Task::default()).unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
