package content

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/asset"
)

// maxFiles bounds a listing, which symbolic links to folders could otherwise multiply without end.
const maxFiles = 1 << 22

// List returns the files at or below a location, folder by folder and by name. It passes over
// hidden files in silence, and has a finding for everything else that it leaves out.
func List(ctx context.Context, source fs.FS, location string) (files []string, findings []Finding, err error) {
	listing, err := ListAssets(ctx, source, location, nil)
	return listing.Files, listing.Findings, err
}

// Listing is the outcome of [ListAssets].
type Listing struct {
	Files []string
	// Ignored are the files and folders that a pattern matched.
	Ignored  []string
	Findings []Finding
}

// ListAssets is [List] without what ignore matches below the location.
func ListAssets(ctx context.Context, source fs.FS, location string, ignore *Ignore) (Listing, error) {
	l := lister{source: source, ignore: ignore}
	err := l.add(ctx, location, nil)
	return l.Listing, err
}

type lister struct {
	Listing
	source fs.FS
	ignore *Ignore
	seen   int
}

func (l *lister) add(ctx context.Context, location string, above []fs.FileInfo) error {
	l.seen++
	if l.seen > maxFiles {
		return fmt.Errorf("%w: more than %d files and folders", asset.ErrTooLarge, maxFiles)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if asset.CheckLocation(location) != nil {
		l.Findings = append(l.Findings, Warningf(location, "left out: a location must be UTF-8, with no backslash"))
		return nil
	}
	info, err := fs.Stat(l.source, location)
	switch {
	case len(above) > 0 && l.ignore.Matches(location, err != nil || info.IsDir()):
		l.Ignored = append(l.Ignored, location)
	case errors.Is(err, fs.ErrPermission):
		l.Findings = append(l.Findings, Explain(location, err)...)
	case err != nil:
		l.Findings = append(l.Findings, Warningf(location, "left out: %w", cmp.Or(errors.Unwrap(err), err)))
	case !info.IsDir():
		l.Files = append(l.Files, location)
	case slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }):
		l.Findings = append(l.Findings, Warningf(location, "left out: a symbolic link to a folder that holds it"))
	default:
		entries, err := fs.ReadDir(l.source, location)
		l.Findings = append(l.Findings, Explain(location, err)...)
		if len(above) > 0 && isLDtkBackup(location, entries) {
			return nil
		}
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			if err := l.add(ctx, path.Join(location, entry.Name()), append(above, info)); err != nil {
				return err
			}
		}
	}
	return nil
}
