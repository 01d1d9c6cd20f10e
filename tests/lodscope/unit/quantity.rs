use lodscope_base::quantity::Unit::*;

#[test]
fn a_number_means_what_was_typed() {
    for (unit, text, meant) in [
        (Metres, "21 cm", 0.21),
        (Metres, "21CM", 0.21),
        (Metres, "1,8 m", 1.8),
        (Metres, "1.5km", 1500.0),
        (Metres, "1,500", 1500.0),
        (Metres, "0,125", 0.125),
        (Metres, "1.234,5", 1234.5),
        (Metres, "−2", -2.0),
        (Metres, "1e-3 km", 1.0),
        (Metres, ".5", 0.5),
        (Millimetres, "2 cm", 20.0),
        (Millimetres, "2", 2.0),
        (Millimetres, "250 µm", 0.25),
        (Percent, "12,5 %", 12.5),
        (Degrees, "40°", 40.0),
        (Pixels, "1,080 px", 1080.0),
        (Seconds, "250 ms", 0.25),
        (Factor, "2x", 2.0),
        (Count("triangles"), "12,480 triangles", 12_480.0),
        (Count(""), "1\u{202f}000\u{202f}000", 1e6),
        (Count(""), "1.000.000", 1e6),
    ] {
        assert_eq!(unit.parse(text), Ok(meant), "{text}");
    }
}

#[test]
fn what_is_unclear_is_refused() {
    for (unit, text) in [
        (Metres, "21 kg"),
        (Metres, "5 ft"),
        (Metres, "1 m 80"),
        (Metres, "1 5"),
        (Metres, "1,2,3"),
        (Metres, "50%"),
        (Metres, ""),
        (Metres, "."),
        (Metres, "inf"),
        (Metres, "1e999"),
        (Percent, "2 cm"),
        (Degrees, "1 rad"),
        (Count(""), "10k"),
        (Count(""), "2.5"),
        (Count(""), "2.000"),
    ] {
        assert!(unit.parse(text).is_err(), "{text}");
    }
}
