// Goroutines that block, grow their stacks and recover from panics, over the standard library.
package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"sort"
	"sync"
)

//go:noinline
func descend(depth int) int {
	var padding [32]int
	if depth == 0 {
		return len(fmt.Sprint(padding))
	}
	padding[depth%32] = descend(depth - 1)
	return padding[depth%7] + 1
}

//go:noinline
func survive(words []string, index int) (word string) {
	defer func() {
		if problem := recover(); problem != nil {
			word = fmt.Sprint(problem)
		}
	}()
	return words[index]
}

func encode(jobs <-chan int, results chan<- string) {
	for job := range jobs {
		text, _ := json.Marshal(map[string]any{"job": job, "depth": descend(40 * job)})
		results <- string(text)
	}
}

func match(jobs <-chan int, results chan<- string) {
	pattern := regexp.MustCompile(`\b(\w+) (out|of) \w+`)
	for job := range jobs {
		results <- pattern.FindString(survive([]string{"first of all"}, job))
	}
}

func main() {
	var group sync.WaitGroup
	var all []string
	jobs, results := make(chan int), make(chan string)
	for _, work := range []func(<-chan int, chan<- string){encode, match, encode, match} {
		group.Add(1)
		go func(work func(<-chan int, chan<- string)) {
			defer group.Done()
			work(jobs, results)
		}(work)
	}
	go func() {
		for job := 0; job < 12; job++ {
			jobs <- job
		}
		close(jobs)
		group.Wait()
		close(results)
	}()
	for result := range results {
		all = append(all, result)
	}
	runtime.GC()
	sort.Strings(all)
	fmt.Println(len(all))
}
