// Spends half a second a few calls below main.
package main

import "time"

//go:noinline
func leaf(x uint64) uint64 {
	for i := 0; i < 1000; i++ {
		x = x*6364136223846793005 + x>>29
	}
	return x
}

//go:noinline
func middle(x uint64) uint64 {
	for i := 0; i < 1000; i++ {
		x += leaf(x)
	}
	return x
}

func main() {
	x := uint64(1)
	for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
		x += middle(x)
	}
	println(x)
}
