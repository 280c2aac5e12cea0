package channel

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/greenroom/greenroom/loader/pack"
)

const (
	// pageBytes is how much one sum covers, and so the least that a read takes from the file.
	pageBytes = 8 << 10
	// runBytes is the most that is read at once.
	runBytes = 8 * pageBytes
)

var runBuffers = sync.Pool{New: func() any { return new([runBytes]byte) }}

// checkedFile is a cached pack that gives no byte but those that passed its SHA-256 when it was
// opened. It keeps a sum of each page from then, under a seed that never leaves the process.
type checkedFile struct {
	file *os.File
	lock *flock.Flock
	size int64
	seed maphash.Seed
	sums []uint64
	// damage is the first failure of a read. Loaders set it, and the follower acts on it.
	damage atomic.Pointer[error]

	// info is the file's state when it was last read through. It belongs to the follower.
	info fs.FileInfo
}

// openChecked takes over the lock, also when it fails.
func openChecked(lock *flock.Flock, version Version) (*checkedFile, error) {
	file, err := os.Open(lock.Path())
	if err != nil {
		_ = lock.Close()
		return nil, err
	}
	f := &checkedFile{file: file, lock: lock, size: version.Size, seed: maphash.MakeSeed()}
	if err := f.takeSums(version); err != nil {
		f.close()
		return nil, f.damaged(err)
	}
	return f, nil
}

func (f *checkedFile) takeSums(version Version) (err error) {
	f.info, err = f.file.Stat()
	if err != nil {
		return err
	}
	content, buffer := verified(f.file, version), make([]byte, runBytes)
	for offset := int64(0); offset < f.size; offset += runBytes {
		run := buffer[:min(runBytes, f.size-offset)]
		if _, err := io.ReadFull(content, run); err != nil {
			return err
		}
		for start := 0; start < len(run); start += pageBytes {
			f.sums = append(f.sums, f.sumAt(run, start))
		}
	}
	return nil
}

func (f *checkedFile) sumAt(run []byte, start int) uint64 {
	return maphash.Bytes(f.seed, run[start:min(start+pageBytes, len(run))])
}

func (f *checkedFile) damaged(cause error) error {
	return fmt.Errorf("%s is damaged in the cache: %w", f.file.Name(), cause)
}

func (f *checkedFile) close() {
	_ = f.file.Close()
	_ = f.lock.Close()
}

func (f *checkedFile) ReadAt(buffer []byte, offset int64) (count int, err error) {
	scratch := runBuffers.Get().(*[runBytes]byte)
	defer runBuffers.Put(scratch)
	for count < len(buffer) {
		if offset < 0 || offset >= f.size {
			return count, io.EOF
		}
		start := offset - offset%pageBytes
		pages := (offset - start + int64(len(buffer)-count) + pageBytes - 1) / pageBytes
		run := scratch[:min(pages*pageBytes, runBytes, f.size-start)]
		if err := f.readPages(run, start); err != nil {
			return count, err
		}
		copied := copy(buffer[count:], run[offset-start:])
		count += copied
		offset += int64(copied)
	}
	return count, nil
}

func (f *checkedFile) readPages(run []byte, offset int64) error {
	_, err := f.file.ReadAt(run, offset)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: it has been cut short", pack.ErrCorrupt)
	}
	for start := 0; start < len(run) && err == nil; start += pageBytes {
		if position := offset + int64(start); f.sumAt(run, start) != f.sums[position/pageBytes] {
			err = fmt.Errorf("%w: it has changed near byte %d", pack.ErrCorrupt, position)
		}
	}
	if err == nil || errors.Is(err, fs.ErrClosed) {
		return err
	}
	damage := f.damaged(err)
	f.damage.CompareAndSwap(nil, &damage)
	return damage
}

// recheck reads the whole file if it has been written to, so that damage shows before a load needs
// those bytes. It reports whether another file has taken this one's place in the cache.
func (f *checkedFile) recheck() (replaced bool) {
	if info, err := f.file.Stat(); err == nil && hasChanged(f.info, info) {
		f.info = info
		// A failure is kept in f.damage.
		_, _ = io.Copy(io.Discard, io.NewSectionReader(f, 0, f.size))
	}
	inPlace, err := os.Stat(f.file.Name())
	return err == nil && !os.SameFile(inPlace, f.info)
}

// packBytes is what a pack in use reads from. The follower can put a mended file under it.
type packBytes struct {
	// file is nil once the pipeline has released the pack. Loaders read it.
	file atomic.Pointer[checkedFile]
	// wake tells the follower of damage.
	wake chan<- struct{}
}

func (b *packBytes) ReadAt(buffer []byte, offset int64) (int, error) {
	for {
		file := b.file.Load()
		if file == nil {
			return 0, fs.ErrClosed
		}
		count, err := file.ReadAt(buffer, offset)
		if err == nil || errors.Is(err, io.EOF) {
			return count, err
		}
		if b.file.Load() == file {
			select {
			case b.wake <- struct{}{}:
			default:
			}
			return count, err
		}
	}
}

// replace closes whichever of the two files is not used from now on.
func (b *packBytes) replace(old, mended *checkedFile) {
	if b.file.CompareAndSwap(old, mended) {
		old.close()
	} else {
		mended.close()
	}
}

// cachedPack is the source that a pipeline is given. It is a loader.VersionSource.
type cachedPack struct {
	*pack.Pack
	name  string
	bytes *packBytes
}

func (p *cachedPack) VersionName() string { return p.name }

func (p *cachedPack) Release() {
	if file := p.bytes.file.Swap(nil); file != nil {
		file.close()
	}
}
