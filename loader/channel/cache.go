package channel

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/greenroom/greenroom/loader/pack"
)

// cacheFormat is the folder that holds this layout. Another layout gets another folder, so that
// releases can share a cache.
const cacheFormat = "v1"

// cache is the packs on disk, which any number of channels and processes may share. A pack in use
// carries a shared file lock, and one process at a time downloads or evicts.
type cache struct {
	folder   string
	maxBytes int64
	timeout  time.Duration
	// pointerPath holds the last pointer of this channel whose pack a server took.
	pointerPath string
}

func openCache(store Store, config Config) (*cache, error) {
	folder := filepath.Join(config.Cache, cacheFormat)
	channel := sha256.Sum256([]byte(store.String()))
	return &cache{
		folder: folder, maxBytes: config.MaxCacheBytes, timeout: config.Timeout,
		pointerPath: filepath.Join(folder, fmt.Sprintf("channel-%x.json", channel[:8])),
	}, os.MkdirAll(folder, folderMode)
}

func (c *cache) packPath(version Version) string {
	return filepath.Join(c.folder, version.SHA256+".pack")
}

func (c *cache) loadPointer() (Pointer, error) {
	file, err := os.Open(c.pointerPath)
	if err != nil {
		return Pointer{}, err
	}
	defer func() { _ = file.Close() }()
	pointer, err := decodePointer(file)
	if err != nil {
		return Pointer{}, fmt.Errorf("%s: %w", c.pointerPath, err)
	}
	return pointer, nil
}

// savePointer keeps a later pointer that another process has saved.
func (c *cache) savePointer(ctx context.Context, pointer Pointer) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	unlock, err := lockFile(ctx, filepath.Join(c.folder, "pointer.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	if saved, _ := c.loadPointer(); saved.Serial > pointer.Serial {
		return nil
	}
	data, err := pointer.encode()
	if err != nil {
		return err
	}
	return replaceFile(c.pointerPath, filepath.Join(c.folder, "pointer.partial"), bytes.NewReader(data))
}

func packLock(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

// pin keeps a cached pack from eviction until the lock is closed.
func (c *cache) pin(version Version) (*flock.Flock, error) {
	lock := packLock(c.packPath(version))
	locked, err := lock.TryRLock()
	if err == nil && !locked {
		err = fmt.Errorf("%s is being evicted: %w", lock.Path(), fs.ErrNotExist)
	}
	return lock, err
}

// open hashes a cached pack every time, since anything may have happened to the disk. One that is
// damaged counts as missing, and the next download replaces it.
func (c *cache) open(version Version) (source *cachedPack, err error) {
	lock, err := c.pin(version)
	if err != nil {
		return nil, err
	}
	source = &cachedPack{name: version.Name(), lock: lock}
	if source.file, err = os.Open(lock.Path()); err == nil {
		_, err = io.Copy(io.Discard, verified(source.file, version))
	}
	if errors.Is(err, pack.ErrCorrupt) {
		err = fmt.Errorf("%s is damaged: %w", lock.Path(), fs.ErrNotExist)
	} else if err == nil {
		source.Pack, err = pack.NewReader(source.file, version.Size)
	}
	if err != nil {
		source.Release()
		return nil, err
	}
	// Eviction goes by this time; a cache that can't record it only evicts in a worse order.
	_ = os.Chtimes(lock.Path(), time.Now(), time.Now())
	return source, nil
}

// obtain opens a pack, after download has passed its bytes to save if the cache lacks it.
func (c *cache) obtain(ctx context.Context, version Version, download func(save func(io.Reader) error) error) (*cachedPack, error) {
	if source, err := c.open(version); !errors.Is(err, fs.ErrNotExist) {
		return source, err
	}
	partial := filepath.Join(c.folder, "download.partial")
	unlock, err := c.awaitTurn(ctx, partial)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// Whoever held the lock was most likely downloading this very pack.
	if source, err := c.open(version); !errors.Is(err, fs.ErrNotExist) {
		return source, err
	}
	if err := c.makeRoom(version); err != nil {
		return nil, err
	}
	err = download(func(content io.Reader) error {
		return replaceFile(c.packPath(version), partial, verified(content, version))
	})
	if err != nil {
		return nil, err
	}
	return c.open(version)
}

// awaitTurn takes the download lock. It waits for another process only while that one's download
// grows.
func (c *cache) awaitTurn(ctx context.Context, partial string) (unlock func(), err error) {
	// Somebody may have deleted the cache under the running server.
	if err := os.MkdirAll(c.folder, folderMode); err != nil {
		return nil, err
	}
	for size := int64(-1); ; {
		wait, cancel := context.WithTimeout(ctx, c.timeout)
		unlock, err = lockFile(wait, filepath.Join(c.folder, "download.lock"))
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return unlock, err
		}
		info, err := os.Stat(partial)
		if err != nil || info.Size() == size {
			return nil, fmt.Errorf("another process holds the cache %s: %w", c.folder, os.ErrDeadlineExceeded)
		}
		size = info.Size()
	}
}

// makeRoom evicts the packs that were opened longest ago, but none that any process uses.
func (c *cache) makeRoom(version Version) error {
	entries, err := os.ReadDir(c.folder)
	if err != nil {
		return err
	}
	var packs []fs.FileInfo
	needed := version.Size
	for _, entry := range entries {
		digest, isPack := strings.CutSuffix(entry.Name(), ".pack")
		if info, err := entry.Info(); err == nil && isPack && digestPattern.MatchString(digest) && digest != version.SHA256 {
			packs = append(packs, info)
			needed += info.Size()
		}
	}
	// A copy that is there has been found damaged.
	evict(c.packPath(version))
	slices.SortFunc(packs, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range packs {
		if needed > c.maxBytes && evict(filepath.Join(c.folder, info.Name())) {
			needed -= info.Size()
		}
	}
	if needed > c.maxBytes {
		return fmt.Errorf("%w: with the packs in use it would hold %d bytes, and Config.MaxCacheBytes is %d", ErrCacheFull, needed, c.maxBytes)
	}
	return nil
}

func evict(path string) bool {
	lock := packLock(path)
	if locked, _ := lock.TryLock(); !locked {
		return false
	}
	err := os.Remove(path)
	_ = lock.Close()
	// Windows removes no open file, and the lock had this one open.
	return err == nil || os.Remove(path) == nil
}

// cachedPack is the source that a pipeline is given. It is a loader.VersionSource.
type cachedPack struct {
	*pack.Pack
	name string
	file *os.File
	lock *flock.Flock
}

func (p *cachedPack) VersionName() string { return p.name }

func (p *cachedPack) Release() {
	_ = p.file.Close()
	_ = p.lock.Close()
}
