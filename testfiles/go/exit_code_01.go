// %RESULT=3
package main

import "os"

func main() {
	os.Exit(len("abc"))
}
