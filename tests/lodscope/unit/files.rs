use std::path::Path;

use lodscope_base::files::{resolve, stays_inside};

#[test]
fn a_path_in_a_file_never_names_another_host() {
    for reference in [r"\\host\share\a.png", "//host/share/a.png", r"/\host/share/a.png", r"\??\host\share\a.png"] {
        assert_eq!(resolve(Path::new(""), reference), Path::new("/host/share/a.png"));
    }
}

#[test]
fn only_plain_steps_stay_inside() {
    assert!(stays_inside(r"maps\a.png"));
    assert!(!["", "../a", r"a\..\..\b", "/a", r"\\host\a"].into_iter().any(stays_inside));
    assert_eq!([r"C:\a", "C:a", "a.obj:b"].map(stays_inside), [!cfg!(windows); 3]);
}
