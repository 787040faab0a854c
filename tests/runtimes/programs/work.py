"""Spends a second in the interpreter."""
import time


def leaf(x: int) -> int:
    for _ in range(1000):
        x = (x * 1103515245 + 12345) % 2147483648
    return x


def middle(x: int) -> int:
    while time.process_time() < 1:
        x = leaf(x)
    return x


print(middle(1))
