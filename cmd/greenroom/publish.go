package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/greenroom/greenroom/loader/channel"
	"github.com/greenroom/greenroom/loader/s3"
)

// destination is the flags that publish and rollback share.
type destination struct {
	To      string        `required:"" placeholder:"DEST" help:"The channel: a folder, or s3://bucket/prefix with the usual AWS settings."`
	Timeout time.Duration `default:"1h" help:"Give up after this long."`
}

type publishCommand struct {
	Pack string `arg:"" help:"The pack to publish."`
	destination
}

type rollbackCommand struct {
	destination
}

func (c *publishCommand) Run(ctx context.Context, console *console) error {
	return c.move(ctx, console, func(ctx context.Context, store channel.WritableStore) (channel.Pointer, error) {
		return channel.Publish(ctx, store, c.Pack)
	})
}

func (c *rollbackCommand) Run(ctx context.Context, console *console) error {
	return c.move(ctx, console, channel.Rollback)
}

func (d *destination) move(ctx context.Context, console *console, move func(context.Context, channel.WritableStore) (channel.Pointer, error)) error {
	store, err := d.open()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	pointer, err := move(ctx, store)
	if err != nil {
		return err
	}
	current := pointer.Current
	console.printf("%s is now on version %s", store, current.Name())
	console.printf("  sha256     %s", current.SHA256)
	console.printf("  size       %d bytes", current.Size)
	console.printf("  published  %s", current.Published.Format(time.RFC3339))
	if len(pointer.History) > 0 {
		console.printf("  rollback   to %s, of %d in the history", pointer.History[0].Name(), len(pointer.History))
	}
	return nil
}

func (d *destination) open() (channel.WritableStore, error) {
	switch {
	case strings.HasPrefix(d.To, "s3://"):
		return s3.Open(d.To, s3.Config{})
	case d.To == "" || strings.Contains(d.To, "://"):
		return nil, errors.New("--to must be a folder or s3://bucket/prefix; for a web server or a CDN, name the folder or bucket that it serves")
	}
	return channel.Folder(d.To), nil
}
