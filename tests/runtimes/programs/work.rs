// Spends half a second a few calls below main.
use std::hint::black_box;
use std::time::Instant;

#[inline(never)]
fn leaf(mut x: u64) -> u64 {
    for _ in 0..1000 {
        x = black_box(x.wrapping_mul(6364136223846793005).wrapping_add(x >> 29));
    }
    x
}

#[inline(never)]
fn middle(x: u64) -> u64 {
    (0..1000).fold(x, |sum, i| sum ^ leaf(sum.wrapping_add(i)))
}

fn main() {
    let start = Instant::now();
    let mut x = 1;
    while start.elapsed().as_millis() < 500 {
        x = middle(x);
    }
    println!("{x}");
}
