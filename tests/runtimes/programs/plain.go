// Spends its time in Go alone. The assembly that work.go uses cuts stacks however they are recorded.
package main

import (
	"encoding/json"
	"fmt"
	"sort"
)

func main() {
	total := 0
	for round := 0; round < 600; round++ {
		rows := map[string]int{}
		for i := 0; i < 500; i++ {
			rows[fmt.Sprint("customer-", (round+i*7919)&1023)] += i
		}
		text, _ := json.Marshal(rows)
		sort.Slice(text, func(a, b int) bool { return text[a] < text[b] })
		total += len(text)
	}
	fmt.Println(total)
}
