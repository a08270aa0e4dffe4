package main

import "fmt"

func main() {
	for i := 1; i <= 3; i++ {
		defer fmt.Println("deferred", i)
	}
}

// Output:
// deferred 3
// deferred 2
// deferred 1
