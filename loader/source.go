package loader

import (
	"context"
	"crypto/sha256"
	"io/fs"
)

// A source is any fs.FS that is safe for concurrent use. The interfaces here are optional.

// FormatSource is a source whose files are not all in the format that their extensions say.
type FormatSource interface {
	fs.FS
	// Format returns the format of a file, or "" to go by its extension. It runs on a loader.
	Format(location string) string
}

// DigestSource is a source that knows its files' digests, which spares reading and hashing them
// to learn what a new version changed.
type DigestSource interface {
	fs.FS
	// Digest returns the SHA-256 of the bytes that Open gives, if it is known. It runs on a loader.
	Digest(location string) (digest [sha256.Size]byte, known bool)
}

// CheckedSource is a source that can verify itself.
type CheckedSource interface {
	fs.FS
	// Check runs before the source replaces another, and may block. An error refuses the source.
	Check(ctx context.Context) error
}

// VersionSource is a source that has a name and wants to know when it is no longer needed.
type VersionSource interface {
	fs.FS
	// VersionName names the content in logs and snapshots. It must not block.
	VersionName() string
	// Release is called once for each time that the source was given to a pipeline: when its last
	// room has left it, when it was refused, or when the pipeline closes.
	Release()
}
