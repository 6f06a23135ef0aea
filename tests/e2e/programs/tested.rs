// Every line runs and every decision goes each way, beside much that the compiler adds.
use std::collections::HashMap;
use std::fmt;
use std::future::Future;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};

#[derive(
    Debug, Clone, PartialEq, Eq, Hash, Default,
    PartialOrd, Ord,
)]
struct Item {
    name: String,
    price: u32,
}

#[derive(Debug, PartialEq)]
enum Shape {
    Dot,
    Square(u32),
    Named { name: String },
}

struct Metres(u32);

impl fmt::Display for Metres {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} m", self.0)
    }
}

thread_local!(static DEPTH: u32 = 0);

const fn twice(n: usize) -> usize {
    n * 2
}

#[cfg(windows)]
fn elsewhere() -> u32 {
    1
}

fn area(shape: Shape) -> u32 {
    match shape { // @shapes
        Shape::Dot => 0, // @dot
        Shape::Square(side) if side > 9 => 100, // @large
        Shape::Square(side) => side * side, // @square
        Shape::Named { name } => { // @named
            name.len() as u32
        }
    }
}

fn class(c: char) -> &'static str {
    match c {
        'a'..='z' | 'A'..='Z' => "letter",
        '0'..='9' => "digit",
        _ => "other",
    }
}

fn command(word: &str) -> u8 {
    match word {
        "go" => 1,
        "stop" => 2,
        _ => 0,
    }
}

fn sum(text: &str) -> Result<u32, std::num::ParseIntError> {
    let mut total = 0;
    for word in text.split(' ') { // @words
        total += word.parse::<u32>()?; // @try
    }
    Ok(total)
}

fn largest<T: PartialOrd + Copy>( // @generic
    items: &[T],
) -> T {
    let (mut best, mut at) = (items[0], 1);
    while at < items.len() {
        if items[at] > best && at + 1 < 4 { // @operands
            best = items[at];
        }
        at += 1;
    }
    best
}

fn maybe_keep(item: Item, keep: bool, shelf: &mut Vec<Item>) -> bool {
    let mut label = String::from("none");
    assert!(item.price < 100 && label.len() > 0);
    if keep {
        label = item.name.clone();
        shelf.push(item);
    } else if matches!(item.price, 1..=5 | 50) {
        return true;
    }
    label.is_empty() || keep
}

fn drain(mut stack: Vec<Option<String>>) -> usize {
    let mut length = 0;
    while let Some(top) = stack.pop() {
        if let Some(text) = top {
            length += text.len() / 1;
            continue;
        }
        length += 10;
    }
    length
}

macro_rules! clamped {
    ($value:expr) => {
        if $value > 9 { // @macro
            9
        } else {
            $value
        }
    };
}

async fn half(n: u32) -> u32 {
    n / 2
}

async fn quarter(n: u32) -> u32 {
    let halved = half(n).await;
    half(halved).await
}

struct Idle;

impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

fn main() {
    let shapes = vec![Shape::Dot, Shape::Square(2), Shape::Square(3), Shape::Square(10),
                      Shape::Named { name: "ab".into() }];
    assert_eq!(shapes.into_iter().map(area).sum::<u32>(), 115);
    let classes: Vec<_> = "a1~".chars().map(|c| class(c)).filter(|c| c.len() < 6).collect();
    assert_eq!(
        classes.len(),
        2,
        "only {} are short",
        classes.len()
    );
    assert_eq!([command("go"), command("stop"), command("")], [1, 2, 0]);
    assert!(sum("1 2 3") == Ok(6) && sum("x").is_err());
    assert!(largest(&[1, 3, 2, 4]) == 3 && largest(&[1.5]) > 1.0);
    let mut shelf = Vec::new();
    for (price, keep) in [(1, true), (2, false), (70, false)] {
        maybe_keep(Item { name: "pen".into(), price }, keep, &mut shelf);
    }
    maybe_keep(Item::default(), true, &mut shelf);
    assert_eq!(drain(vec![None, Some("abc".into())]), 13);
    let mut prices = HashMap::new();
    let (low, high) = (shelf.len(), shelf.len() + 20);
    prices.insert(shelf[0].clone(), clamped!(low) + clamped!(high));
    let lengths: Vec<_> = [0; twice(1)].into_iter().map(Metres).collect();
    println!("{}", lengths[DEPTH.with(|depth| *depth as usize)]);
    let waker = Arc::new(Idle).into();
    let poll = Box::pin(quarter(8)).as_mut().poll(&mut Context::from_waker(&waker));
    assert_eq!(poll, Poll::Ready(2));
    waker.wake();
}

#[test]
fn all_of_it() {
    main();
}
