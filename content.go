package greenroom

import (
	"context"
	"io/fs"

	"github.com/greenroom/greenroom/internal/asset"
)

// ErrSuperseded is a [Pipeline.Swap] or a [Pipeline.Reload] that a later one overtook.
var ErrSuperseded = asset.ErrSuperseded

// Version returns the current content version, which new rooms and [Load] get. It does not block.
func (p *Pipeline) Version() Version { return versionOf(p.loads.Peek()) }

// Swap makes source the current content version, as a whole or not at all. Open rooms keep their
// own version unless they follow, so the old source must stay readable until the last has closed.
//
// It first runs the check of a [loader.CheckedSource], and then loads from source every asset that
// is in memory. What is unchanged is shared, not decoded again. An asset that fails refuses the
// version, as does a level with a new problem. A file that is gone refuses it only if it is still
// needed: by another asset, by a level, or, unless the source checks itself, by the game.
//
// Swap blocks until the version is current or refused, or ctx ends. After any error, the current
// version is as it was. A [loader.VersionSource] is released in either case.
func (p *Pipeline) Swap(ctx context.Context, source fs.FS) error { return p.loads.Swap(ctx, source) }

// Reload is for a source that has changed in place, such as a folder in development. It looks again
// at the files and folders that are named, or at everything if none is, and at what depends on them.
// If any asset differs, there is a new version. The old bytes are gone, so every room on this source
// moves to it.
//
// A broken file keeps its last good value, and is in the error and in snapshots until it is mended.
// The other changes go live all the same. A later Reload takes over the files of one that did not
// finish. Reload blocks until it is done or ctx ends.
func (p *Pipeline) Reload(ctx context.Context, changed ...string) error {
	return p.loads.Reload(ctx, changed)
}
