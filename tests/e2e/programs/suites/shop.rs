#[inline(never)]
pub fn sell(count: i32) -> i32 {
    if count > 5 {
        return restock() - count;
    }
    10 - count
}

#[inline(never)]
pub fn restock() -> i32 {
    std::process::id() as i32 + 100 /* @restock */
}

#[inline(never)]
pub fn deliver() -> u32 {
    std::process::id() + 1 /* @deliver */
}

#[cfg(test)]
mod tests {
    use super::*;

    fn few() -> i32 {
        1
    }

    #[test]
    fn sells() {
        assert_eq!(sell(few()), 9);
    }

    #[test]
    #[should_panic(expected = "bulk")]
    fn sells_many() {
        assert!(sell(7) < 0, "bulk");
    }

    #[test]
    fn delivers() {
        std::thread::spawn(deliver).join().unwrap();
    }

    #[test]
    fn empty() {}

    #[test]
    fn empty_too() {}
}
