// Lines whose code an optimiser moves or deletes. It is run with no arguments.
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static SINK: AtomicUsize = AtomicUsize::new(0);

#[inline(never)]
fn note(n: usize) {
    SINK.fetch_xor(n, Relaxed);
}

fn third(n: usize) -> usize {
    note(n / 3); /* @hoisted */
    n % 7
}

#[inline(never)]
fn divide(n: usize) {
    match n % 3 {
        0 => note(3),
        1 => SINK.store(9, Relaxed),
        _ => note(n),
    }
    if n > 700 {
        note(third(n)); /* @hoister */
    }
}

#[inline(never)]
fn thread(n: usize) -> usize {
    let mut sum = n; /* @deleted */
    if n < 500 {
        note(1);
    } else {
        SINK.store(2, Relaxed);
    }
    if n > 900 { /* @threaded */
        return 0; /* @returned */
    }
    sum += 2;
    note(sum);
    sum
}

#[inline(never)]
fn leave(n: usize) {
    if n < 9 {
        std::process::exit(0);
    }
}

#[inline(never)]
fn cut_short(n: usize) {
    leave(n);
    let copy = n; /* @cut */
    note(copy);
}

#[inline(never)]
async fn later(n: usize) {
    let twice = n * 2; /* @unpolled */
    note(twice);
}

macro_rules! ensure {
    ($test:expr, $failure:expr) => {
        if !$test {
            $failure
        }
    };
}

fn main() {
    let n = std::env::args().count();
    let is_few = n < 5;
    ensure!(is_few, note(n)); /* @macro */
    let future = later(n);
    note(unsafe { std::ptr::read_volatile(&future as *const _ as *const u8) }.into());
    divide(n);
    note(thread(n) + thread(n + 1));
    cut_short(n);
}
