package main

import "fmt"

func main() {
	fmt.Println(6 * 7)
}

// Output:
// 42
