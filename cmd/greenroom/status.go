package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/loader/channel"
)

type statusCommand struct {
	To      string        `required:"" placeholder:"DEST" help:"The channel: a folder, s3://bucket/prefix, or the http(s) address that servers follow."`
	Timeout time.Duration `default:"1m" help:"Give up after this long."`
	Key     []string      `sep:"none" placeholder:"FILE" help:"Fail unless a public key in this file has signed the pointer."`
	JSON    bool          `help:"Print the pointer as JSON."`
}

func (c *statusCommand) Run(ctx context.Context, console *console) error {
	store, err := c.open()
	if err != nil {
		return err
	}
	keys, err := readKeys(c.Key, channel.ParsePublicKeys)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	pointer, err := channel.Read(ctx, store)
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(console, pointer)
	} else {
		printStatus(ctx, console, store, pointer)
	}
	if err != nil || len(keys) == 0 {
		return err
	}
	return pointer.Verify(keys...)
}

func (c *statusCommand) open() (channel.Store, error) {
	if strings.HasPrefix(c.To, "http://") || strings.HasPrefix(c.To, "https://") {
		return channel.HTTP(c.To, nil)
	}
	return (&destination{To: c.To}).open()
}

func printStatus(ctx context.Context, console *console, store channel.Store, pointer channel.Pointer) {
	console.printf("%s is on version %s, with serial %d", store, pointer.Current.Name(), pointer.Serial)
	for _, signature := range pointer.Signatures {
		if err := pointer.Verify(signature.Key); err != nil {
			console.printf("%v", err)
		} else {
			console.printf("signed by key %s", channel.KeyName(signature.Key))
		}
	}
	if len(pointer.Signatures) == 0 {
		console.printf("not signed")
	}
	stored, isListed := listPacks(ctx, console, store)
	console.printf("  %-12s  %-20s  %12s", "version", "published", "bytes")
	for steps, version := range append([]channel.Version{pointer.Current}, pointer.History...) {
		var notes []string
		if steps == 0 {
			notes = append(notes, "current")
		}
		if version.Unverified {
			notes = append(notes, "unverified")
		}
		found := slices.IndexFunc(stored, func(object channel.Object) bool { return object.Name == "packs/"+version.SHA256+".pack" })
		switch {
		case isListed && found < 0:
			notes = append(notes, "missing from the store")
		case isListed && stored[found].Size != version.Size:
			notes = append(notes, fmt.Sprintf("the store has %d bytes", stored[found].Size))
		}
		line := fmt.Sprintf("  %s  %s  %12d  %s", version.Name(), version.Published.UTC().Format(time.RFC3339), version.Size, strings.Join(notes, ", "))
		console.printf("%s", strings.TrimRight(line, " "))
	}
}

// listPacks only warns of a failure, since a server's credentials may read but not list.
func listPacks(ctx context.Context, console *console, store channel.Store) (stored []channel.Object, isListed bool) {
	lister, canList := store.(channel.PrunableStore)
	if !canList {
		return nil, false
	}
	stored, err := lister.List(ctx, "packs")
	if err != nil {
		console.logf("greenroom: the stored packs could not be listed: %v", err)
	}
	return stored, err == nil
}
