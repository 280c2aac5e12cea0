// Package channel rolls packs out to a fleet through an object store, a CDN or a folder.
//
// A channel is a set of packs, each stored under its SHA-256, and a small pointer that names the
// current one. [Publish] and [Rollback] move the pointer, and every server that called [Follow]
// swaps to the pack that it names. docs/deploying.md is the guide, and docs/channels.md specifies
// the formats.
package channel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/greenroom/greenroom/internal/base/fault"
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
	// ErrSignature is a pointer or a version for which none of the given keys vouches.
	ErrSignature = errors.New("no valid signature")
)

// Store is where a channel lives: see [HTTP], [Folder] and package s3. Its methods must be safe on
// any goroutine, may block until ctx ends, and keep credentials out of their errors. If it has a
// method CloseIdleConnections(), that is called when this package is done with it. A panic in a
// method fails the operation that called it.
type Store interface {
	// Get opens the object with a slash-separated name, and returns the tag of its present content,
	// or "" if it has none. If known is that tag it may fail with [ErrUnchanged] instead. A missing
	// object matches [io/fs.ErrNotExist], and a forbidden one [io/fs.ErrPermission].
	//
	// If content is a [Part] or an [io/fs.File], its size tells a truncated object from a download
	// that was cut. Otherwise, content that ends early always counts as cut.
	Get(ctx context.Context, name, known string) (content io.ReadCloser, tag string, err error)
	// String is the channel's address, without credentials. It names the channel in errors and in
	// the cache.
	String() string
}

// RangeStore is a [Store] that can give a part of an object. From one, a server fetches only what
// changed, and resumes a download that was cut. This package's stores and package s3's are such.
type RangeStore interface {
	Store
	// GetRange opens length bytes of an object, from offset. It may answer with the whole object, or
	// fail with [errors.ErrUnsupported], and then the download goes on without ranges.
	GetRange(ctx context.Context, name string, offset, length int64) (Part, error)
}

// Part is some of an object's content, or all of it.
type Part struct {
	io.ReadCloser
	// Offset is where the content begins in the object.
	Offset int64
	// Whole says that the content is all of the object, although a range was asked for.
	Whole bool
	// ObjectSize is the size of the whole object, or negative if the store does not say.
	ObjectSize int64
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

// PrunableStore is a [WritableStore] that [Prune] can work on, as a folder and a bucket are.
type PrunableStore interface {
	WritableStore
	// List returns the objects that are directly in a folder of the channel.
	List(ctx context.Context, folder string) ([]Object, error)
	// Delete removes an object. One that is missing is no error.
	Delete(ctx context.Context, name string) error
}

// Object is what a store says of one of its objects.
type Object struct {
	// Name is the name that [Store.Get] takes.
	Name     string
	Size     int64
	Modified time.Time
}

func addressOf(store Store) (address string, err error) {
	if store == nil {
		return "", errors.New("channel: the store is nil")
	}
	err = fault.Apart(func() error {
		address = store.String()
		return nil
	})
	return address, at(fmt.Sprintf("of type %T", store), err)
}

// withStore runs one of the package's operations, and turns a panic of the store into its error.
func withStore[Result any](store Store, operation func() (Result, error)) (result Result, err error) {
	address, err := addressOf(store)
	if err != nil {
		return result, err
	}
	defer closeIdleConnections(store)
	err = fault.Apart(func() (err error) {
		result, err = operation()
		return err
	})
	return result, at(address, err)
}

func closeIdleConnections(store Store) {
	if connected, ok := store.(interface{ CloseIdleConnections() }); ok {
		// The work is done by now, and a panic here does not undo it.
		_ = fault.Apart(func() error {
			connected.CloseIdleConnections()
			return nil
		})
	}
}

func at(address string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("channel %s: %w", address, err)
}
