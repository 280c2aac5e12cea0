package main

import (
	"fmt"
	"io"
	"log"
	"strings"
	"time"
	"unicode"
)

// console writes whole lines to standard error, from any goroutine.
type console struct {
	lines *log.Logger
	began time.Time
}

func newConsole(stderr io.Writer) *console {
	return &console{lines: log.New(stderr, "", 0), began: time.Now()}
}

func (c *console) say(format string, arguments ...any) {
	c.lines.Printf("%5.1fs  %s", time.Since(c.began).Seconds(), printable(fmt.Sprintf(format, arguments...)))
}

func (c *console) fail(err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		c.lines.Print("demo: ", printable(line))
	}
}

// printable keeps the names in a level's files from commanding the terminal.
func printable(text string) string {
	return strings.Map(func(character rune) rune {
		if unicode.IsGraphic(character) {
			return character
		}
		return ' '
	}, text)
}
