// A test binary, for `rustc --test`.
#[inline(never)]
fn halve_or_triple(n: u32) -> u32 {
    if n % 2 == 0 {
        n / 2 // @even
    } else {
        n * 3 // @odd
    }
}

#[test]
fn seven_numbers() {
    assert_eq!((0..7).map(halve_or_triple).sum::<u32>(), 33);
}
