package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/loader/channel"
	"github.com/greenroom/greenroom/loader/s3"
)

// destination is the flags of every command that works on a channel.
type destination struct {
	To      string        `required:"" placeholder:"DEST" help:"The channel: a folder, or s3://bucket/prefix with the usual AWS settings."`
	Timeout time.Duration `default:"1h" help:"Give up after this long."`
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

// moveFlags is the flags of the commands that move the pointer.
type moveFlags struct {
	destination
	Key      []string `sep:"none" xor:"signing" placeholder:"FILE" help:"Sign the pointer with the private key in this file. Give it twice while keys change."`
	Unsigned bool     `xor:"signing" help:"Leave the pointer unsigned, although the channel is signed."`
}

type publishCommand struct {
	Pack string `arg:"" help:"The pack to publish."`
	moveFlags
}

func (c *publishCommand) Run(ctx context.Context, console *console) error {
	return c.move(ctx, console, func(ctx context.Context, publisher channel.Publisher) (channel.Pointer, error) {
		return publisher.Publish(ctx, c.Pack)
	})
}

type rollbackCommand struct {
	Version string `placeholder:"NAME" help:"Go back to this version of the history, not to the previous one."`
	moveFlags
}

func (c *rollbackCommand) Run(ctx context.Context, console *console) error {
	return c.move(ctx, console, func(ctx context.Context, publisher channel.Publisher) (channel.Pointer, error) {
		return publisher.Rollback(ctx, c.Version)
	})
}

type signCommand struct {
	moveFlags
}

func (c *signCommand) Validate() error {
	if len(c.Key) == 0 && !c.Unsigned {
		return errors.New("give a --key, or --unsigned to remove the signatures")
	}
	return nil
}

func (c *signCommand) Run(ctx context.Context, console *console) error {
	return c.move(ctx, console, func(ctx context.Context, publisher channel.Publisher) (channel.Pointer, error) {
		return publisher.Sign(ctx)
	})
}

func (f *moveFlags) move(ctx context.Context, console *console, move func(context.Context, channel.Publisher) (channel.Pointer, error)) error {
	store, err := f.open()
	if err != nil {
		return err
	}
	keys, err := readKeys(f.Key, channel.ParsePrivateKeys)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, f.Timeout)
	defer cancel()
	pointer, err := move(ctx, channel.Publisher{Store: store, Keys: keys, Unsigned: f.Unsigned})
	if errors.Is(err, channel.ErrSignature) && len(keys) == 0 {
		return fmt.Errorf("%w; give --key, or --unsigned to stop signing", err)
	}
	if err != nil {
		return err
	}
	current := pointer.Current
	console.printf("%s is now on version %s", store, current.Name())
	console.printf("  sha256     %s", current.SHA256)
	console.printf("  size       %d bytes", current.Size)
	console.printf("  published  %s", current.Published.Format(time.RFC3339))
	for _, signature := range pointer.Signatures {
		console.printf("  signed     by key %s", channel.KeyName(signature.Key))
	}
	if len(pointer.History) > 0 {
		console.printf("  rollback   to %s, of %d in the history", pointer.History[0].Name(), len(pointer.History))
	}
	if slices.ContainsFunc(pointer.History, func(version channel.Version) bool { return version.Unverified }) && len(keys) > 0 {
		console.printf("  Part of the history comes from a pointer that these keys had not signed, and can't be rolled back to.")
	}
	return nil
}
