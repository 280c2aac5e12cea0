package main

import (
	"cmp"
	"context"
	"time"

	"github.com/greenroom/greenroom/loader/channel"
)

type pruneCommand struct {
	DryRun bool          `help:"Show what would be deleted, and change nothing."`
	MinAge time.Duration `default:"1h" help:"Spare what was uploaded more recently than this."`
	destination
}

func (c *pruneCommand) Run(ctx context.Context, console *console) error {
	store, err := c.open()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	// In the config, zero would mean the default.
	pruned, err := channel.Prune(ctx, store, channel.PruneConfig{DryRun: c.DryRun, MinAge: cmp.Or(c.MinAge, -1)})
	verb := "deleted"
	if c.DryRun {
		verb = "would delete"
	}
	var freed int64
	for _, object := range pruned.Deleted {
		console.printf("%s %s", verb, object.Name)
		freed += object.Size
	}
	if err != nil {
		return err
	}
	console.printf("%s: %s %s, %d bytes", store, verb, counted(len(pruned.Deleted), "file"), freed)
	if len(pruned.Spared) > 0 {
		console.printf("spared %s that the pointer does not list, for being younger than --min-age %v", counted(len(pruned.Spared), "file"), c.MinAge)
	}
	return nil
}
