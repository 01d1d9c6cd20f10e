use lodscope_formats::obj::mtl::split_options;

#[test]
fn options_are_told_from_the_file_name() {
    for (text, options, file) in [
        ("-bm 1 t.png", "-bm 1", "t.png"),
        ("-s 2 2 -clamp on old wall.png", "-s 2 2 -clamp on", "old wall.png"),
        ("-dash.png", "", "-dash.png"),
        ("t.png -bm 1", "-bm 1", "t.png"),
        ("-clamp on \"old wall.png\"\t-s 2 2 -o -0.5 0", "-clamp on -s 2 2 -o -0.5 0", "old wall.png"),
        ("wall - copy.png", "", "wall - copy.png"),
        ("wall -s side.png", "", "wall -s side.png"),
    ] {
        assert_eq!(split_options(text), (options.to_owned(), file));
    }
}
