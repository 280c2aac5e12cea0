package main

import (
	"context"
	"os"

	"github.com/google/renameio/v2"

	"github.com/greenroom/greenroom/internal/bake"
)

type bakeCommand struct {
	Path   string `arg:"" help:"An asset folder."`
	Output string `short:"o" required:"" placeholder:"OUT.pack" help:"The pack to write."`
}

func (c *bakeCommand) Run(ctx context.Context, console *console) error {
	update, erase := console.progress("baking")
	update(0, 1)
	data, err := bake.Bytes(ctx, os.DirFS(c.Path))
	erase()
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(c.Output, data, 0o644); err != nil {
		return err
	}
	console.printf("%s: %d bytes", c.Output, len(data))
	return nil
}
