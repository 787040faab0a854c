// Spends half a second below main. Values that live across a call make the compiler use the frame
// pointer's register for them.
use std::hint::black_box;
use std::time::Instant;

#[inline(never)]
fn descend(x: u64, depth: u32) -> u64 {
    if depth == 0 {
        return black_box(x.wrapping_mul(6364136223846793005));
    }
    let left = descend(x, depth - 1);
    black_box(left.wrapping_add(x ^ descend(left, depth - 1)))
}

fn main() {
    let start = Instant::now();
    let mut x = 1;
    while start.elapsed().as_millis() < 500 {
        x = descend(x, 16);
    }
    println!("{x}");
}
