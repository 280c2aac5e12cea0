// Package httprange reads which part of an object an HTTP answer holds.
package httprange

import (
	"fmt"
	"net/http"
)

// Parse returns where an answer's content begins in the object, and the object's size, which is -1
// if the server does not say. It fails for an answer that is not a single range.
func Parse(header http.Header) (offset, size int64, ok bool) {
	var last int64
	size = -1
	// An unknown size is written as a star, which ends the scan after two numbers.
	count, _ := fmt.Sscanf(header.Get("Content-Range"), "bytes %d-%d/%d", &offset, &last, &size)
	return offset, size, count >= 2
}
