// Each call of handle waits for another goroutine. The seventh also yields, grows its stack and
// recovers from a panic.
package main

import "runtime"

var requests, replies = make(chan int), make(chan int)

//go:noinline
func descend(depth int) int {
	var padding [32]int
	if depth == 0 {
		runtime.Gosched()
		return 0
	}
	padding[depth%32] = descend(depth - 1)
	return padding[depth%7] + 1
}

//go:noinline
func survive() {
	defer func() { recover() }()
	runtime.Gosched()
	panic("survived")
}

//go:noinline
func handle(number int) int {
	requests <- number
	if number == 7 {
		descend(2000)
		survive()
	}
	return <-replies
}

func main() {
	go func() {
		for number := range requests {
			replies <- number
		}
	}()
	for number := 1; number <= 20; number++ {
		handle(number)
	}
}
