// Keeps goroutines, the collector and frameless assembly busy for a second.
package main

import (
	"encoding/json"
	"hash/crc32"
	"sync"
	"time"
)

type node struct {
	Left, Right *node
	Values      []int
}

func grow(depth int) *node {
	if depth == 0 {
		return &node{Values: make([]int, 8)}
	}
	return &node{Left: grow(depth - 1), Right: grow(depth - 1)}
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			for start := time.Now(); time.Since(start) < time.Second; {
				text, _ := json.Marshal(grow(9))
				crc32.ChecksumIEEE(text)
			}
		}()
	}
	group.Wait()
}
