// This plug-in uses a library that requires a later x/text than its host has.
package main

import (
	_ "example.com/library"
	_ "golang.org/x/text/transform"
)

func InitModule(func(any)) (func() error, error) { return func() error { return nil }, nil }
