use lodscope_base::human::{change, count, length, listed, percent, shortened_among};

#[test]
fn numbers_read_as_people_write_them() {
    assert_eq!([count(0), count(999), count(12_480), count(1_000_000)], ["0", "999", "12,480", "1,000,000"]);
    assert_eq!([0.0032, 0.25, 14.5, 0.99999, 2471.0].map(length), ["3.2 mm", "25 cm", "14.5 m", "1 m", "2.47 km"]);
    assert_eq!([0.5, 0.03, 0.12345, 1.0].map(percent), ["50%", "3%", "12.3%", "100%"]);
    assert_eq!([1, 2, 3].map(|count| listed(&["a", "b", "c"][..count])), ["a", "a and b", "a, b and c"]);
}

#[test]
fn a_change_says_its_direction() {
    let texts = [1.06, 0.5, 1.001].map(|ratio| change(ratio, "draws"));
    assert_eq!(texts, ["6% more draws", "50% fewer draws", "about as many draws"]);
}

#[test]
fn long_names_that_are_cut_still_differ() {
    let names =
        ["Front", "Rear"].map(|axle| ["Left", "Right"].map(|side| format!("SM_Truck_Wheel_{axle}_{side}_Material_0")));
    let names = names.as_flattened();
    let cut = |name: &String, most| shortened_among(name, names.iter().map(String::as_str), most);
    assert_eq!(cut(&names[0], 14), "…l_Front_Left…");
    for most in 12..45 {
        let all = std::collections::BTreeSet::from_iter(names.iter().map(|name| cut(name, most)));
        assert!(all.len() == 4 && all.iter().all(|name| name.chars().count() <= most), "{all:?}");
    }
    assert_eq!(shortened_among("Überlänge", [], 5), "Über…");
}
