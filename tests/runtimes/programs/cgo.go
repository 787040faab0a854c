// Spends its time in C.
package main

/*
static volatile long sum;
__attribute__((noinline)) static void add(long i) { sum += i; }
__attribute__((noinline)) static void spin(void)
{
	for (long i = 0; i < 200000; i++)
		sum += i;
	add(sum);
	sum++;
}
void work(void) { spin(); sum++; }
*/
import "C"
import "time"

func main() {
	for start := time.Now(); time.Since(start) < time.Second; {
		C.work()
	}
}
