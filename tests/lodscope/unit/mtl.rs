use lodscope_formats::obj::mtl::split_options;

#[test]
fn options_are_told_from_the_file_name() {
    assert_eq!(split_options("-bm 1 t.png"), ("-bm 1", "t.png"));
    assert_eq!(split_options("-s 2 2 -clamp on old wall.png"), ("-s 2 2 -clamp on", "old wall.png"));
    assert_eq!(split_options("-dash.png"), ("", "-dash.png"));
}
