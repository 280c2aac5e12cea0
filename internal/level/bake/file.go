package bake

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/greenroom/greenroom/internal/base/atomicfile"
	"github.com/greenroom/greenroom/internal/level/content"
	"github.com/greenroom/greenroom/internal/level/packfile"
)

// WriteFile bakes config.Location of folder, and replaces the file at output with the pack in one
// step. After an error, or a crash, output is as it was.
func WriteFile(ctx context.Context, output string, folder content.Folder, config Config) (Summary, error) {
	previous, err := replaceable(output)
	if err != nil {
		return Summary{}, err
	}
	folder.Confined = true
	config.Source = folder
	config.Exclude = func(location string) bool {
		info, err := folder.Stat(location)
		return err == nil && os.SameFile(info, previous) || hasPackExtension(location) && isPack(folder.Path(location))
	}
	if err := os.MkdirAll(filepath.Dir(output), 0o777); err != nil {
		return Summary{}, err
	}
	var summary Summary
	// The temporary name is hidden, so that no bake and no watcher takes the file for an asset.
	err = atomicfile.Write(output, ".bake-", 0o666, func(file io.Writer) (err error) {
		buffered := bufio.NewWriterSize(file, 256<<10)
		summary, err = Write(ctx, buffered, config)
		if err != nil {
			return err
		}
		return errors.Join(buffered.Flush(), ctx.Err())
	})
	return summary, err
}

// replaceable refuses an output that would destroy something other than a pack. It returns the
// file that is there now, or nil.
func replaceable(output string) (fs.FileInfo, error) {
	info, err := os.Stat(output)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > 0 && !hasPackExtension(output) && !isPack(output):
		return nil, fmt.Errorf("%s is not a pack, so it is not replaced", output)
	}
	return info, nil
}

func hasPackExtension(name string) bool { return strings.EqualFold(filepath.Ext(name), ".pack") }

func isPack(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		_, err = packfile.ReadArchive(file, info.Size())
	}
	return err == nil || errors.Is(err, packfile.ErrNewerVersion)
}
