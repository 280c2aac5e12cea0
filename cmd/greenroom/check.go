package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenroom/greenroom/internal/level/check"
	"github.com/greenroom/greenroom/internal/level/content"
)

type checkCommand struct {
	Path       string `arg:"" help:"A file, an asset folder or a pack."`
	Strict     bool   `help:"Fail on warnings too."`
	MaxObjects int    `default:"${maxObjects}" placeholder:"N" help:"Warn of a chunk with more objects than this (default: ${default})."`
	excludeFlag
	rootFlag
}

func (c *checkCommand) Validate() error {
	if c.MaxObjects < 1 {
		return errors.New("--max-objects must be at least 1")
	}
	return nil
}

func (c *checkCommand) Run(ctx context.Context, console *console) error {
	in, err := c.open(ctx, c.Path)
	if err != nil {
		return err
	}
	defer in.close()
	update, erase := console.progress("checking")
	report, err := check.Run(ctx, check.Config{
		Source: in.source, Location: in.location, MaxObjects: c.MaxObjects, Exclude: c.Exclude, Tables: workbooks(), Progress: update,
	})
	erase()
	if err != nil {
		return err
	}
	in.report(console.printf, report.Findings)
	failures := content.Errors(report.Findings)
	warnings := len(report.Findings) - failures
	summary := fmt.Sprintf("checked %s: %s, %s", counted(report.Files, "file"), counted(failures, "error"), counted(warnings, "warning"))
	switch {
	case failures > 0 || c.Strict && warnings > 0:
		return errors.New(summary)
	case report.Files == 0 && in.location != ".":
		return fmt.Errorf("%s has no level, tileset, template, rules, table, JSON, YAML or msgpack to check", c.Path)
	}
	console.printf("%s", summary)
	return nil
}
