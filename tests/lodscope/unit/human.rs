use lodscope_base::human::{count, length, listed, percent};

#[test]
fn numbers_read_as_people_write_them() {
    assert_eq!([count(0), count(999), count(12_480), count(1_000_000)], ["0", "999", "12,480", "1,000,000"]);
    assert_eq!([0.0032, 0.25, 14.5, 0.99999, 2471.0].map(length), ["3.2 mm", "25 cm", "14.5 m", "1 m", "2.47 km"]);
    assert_eq!([0.5, 0.03, 0.12345, 1.0].map(percent), ["50%", "3%", "12.3%", "100%"]);
    assert_eq!([1, 2, 3].map(|count| listed(&["a", "b", "c"][..count])), ["a", "a and b", "a, b and c"]);
}
