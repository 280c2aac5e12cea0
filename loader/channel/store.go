// Package channel rolls packs out to a fleet through an object store, a CDN or a folder.
//
// A channel is a set of packs, each stored under its SHA-256, and a small pointer that names the
// current one. [Publish] and [Rollback] move the pointer, and every server that called [Follow]
// swaps to the pack that it names. docs/deploying.md is the guide, and specifies the formats.
package channel

import (
	"context"
	"errors"
	"io"
)

// The failures that are particular to channels, for [errors.Is]. A channel to which nothing has
// been published matches [io/fs.ErrNotExist], a pack that fails its hash matches pack.ErrCorrupt,
// a damaged pointer loader.ErrMalformed, and a pack past the size limit loader.ErrTooLarge.
var (
	// ErrUnchanged is a [Store]'s answer when the caller already has the object.
	ErrUnchanged = errors.New("unchanged")
	// ErrConflict is a pointer that somebody else moved first.
	ErrConflict = errors.New("somebody else moved the channel meanwhile")
	// ErrNoHistory is a rollback with nothing to go back to.
	ErrNoHistory = errors.New("the channel has no earlier version")
	// ErrNewerVersion is a pointer in a format that only a later release of Greenroom reads.
	ErrNewerVersion = errors.New("pointer of a newer format version")
	// ErrStale is a pointer older than one that the server has seen. It is ignored.
	ErrStale = errors.New("the store answered with an outdated pointer")
	// ErrCacheFull is a pack that does not fit in the cache beside the packs in use.
	ErrCacheFull = errors.New("the cache is full")
)

// Store is where a channel lives: see [HTTP], [Folder] and package s3. Its methods must be safe on
// any goroutine, may block until ctx ends, and keep credentials out of their errors. If it has a
// method CloseIdleConnections(), that is called when this package is done with it.
type Store interface {
	// Get opens the object with a slash-separated name, and returns the tag of its present content,
	// or "" if it has none. If known is that tag it may fail with [ErrUnchanged] instead. A missing
	// object matches [io/fs.ErrNotExist], and a forbidden one [io/fs.ErrPermission].
	Get(ctx context.Context, name, known string) (content io.ReadCloser, tag string, err error)
	// String is the channel's address, without credentials. It names the channel in errors and in
	// the cache.
	String() string
}

// WritableStore is a [Store] that can be published to. Its Get must give the pointer a tag. A reader
// sees an object's old content or its new content, never a part.
type WritableStore interface {
	Store
	// PutPack stores an object that may be cached for ever. If reading content fails, it stores
	// nothing.
	PutPack(ctx context.Context, name string, content io.Reader, size int64) error
	// PutPointer stores an object that may be cached only briefly, provided that its tag is still
	// known; "" means that it must not exist yet. Otherwise it fails with [ErrConflict].
	PutPointer(ctx context.Context, name string, content []byte, known string) error
}

func closeIdleConnections(store Store) {
	if connected, ok := store.(interface{ CloseIdleConnections() }); ok {
		connected.CloseIdleConnections()
	}
}
