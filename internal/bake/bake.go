// Package bake turns an asset folder, or one level, into a pack.
package bake

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"strings"

	"github.com/greenroom/greenroom/internal/packfile"
)

// Config says what to bake.
type Config struct {
	// Source is the asset root.
	Source fs.FS
}

// Bytes bakes all of source with the default settings, in memory.
func Bytes(ctx context.Context, source fs.FS) ([]byte, error) {
	var output bytes.Buffer
	err := Write(ctx, &output, Config{Source: source})
	return output.Bytes(), err
}

// Write bakes a pack into output.
func Write(ctx context.Context, output io.Writer, config Config) error {
	writer := packfile.NewWriter(output, "")
	err := fs.WalkDir(config.Source, ".", func(location string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains("/"+location, "/.") {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		file, err := config.Source.Open(location)
		if err != nil {
			return err
		}
		defer file.Close()
		return writer.Add(location, "", file)
	})
	if err != nil {
		return err
	}
	return writer.Close()
}
