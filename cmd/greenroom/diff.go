package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/greenroom/greenroom/internal/level/delta"
)

type diffCommand struct {
	Old  string `arg:"" help:"The pack that servers have."`
	New  string `arg:"" help:"The pack that would be published."`
	JSON bool   `help:"Print the result as JSON."`
}

// difference is the result of diff, and its JSON.
type difference struct {
	Changes  []delta.Change `json:"changes"`
	Size     int64          `json:"size"`
	Download delta.Cost     `json:"download"`
}

func (c *diffCommand) Run(ctx context.Context, console *console) error {
	before, closeBefore, err := openBase(c.Old)
	if err != nil {
		return err
	}
	defer closeBefore()
	after, closeAfter, err := openBase(c.New)
	if err != nil {
		return err
	}
	defer closeAfter()
	result := difference{Changes: delta.Compare(before, after), Size: after.Size()}
	result.Download, err = delta.Estimate(ctx, before, after)
	if err != nil {
		return fmt.Errorf("%s: %w", c.New, err)
	}
	if c.JSON {
		return printJSON(console, result)
	}
	result.print(console)
	return nil
}

func openBase(path string) (base *delta.Base, closeFile func(), err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		base, err = delta.NewBase(file, size)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return base, func() { _ = file.Close() }, nil
}

func (d difference) print(console *console) {
	for _, change := range d.Changes {
		chunks := ""
		if change.Chunks > 0 {
			chunks = " (" + counted(change.Chunks, "chunk") + ")"
		}
		console.printf("%-8s %s%s", change.Kind, change.Location, chunks)
	}
	if d.Download.Requests == 0 {
		console.printf("the packs are the same, so a server downloads nothing")
		return
	}
	console.printf("a server that has the old pack downloads %d of %d bytes (%.2f%%), in %s",
		d.Download.Bytes, d.Size, 100*float64(d.Download.Bytes)/float64(d.Size), counted(d.Download.Requests, "request"))
}
