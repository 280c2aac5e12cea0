package channel

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const (
	fileMode   = 0o644
	folderMode = 0o755
	lockPoll   = 20 * time.Millisecond
)

// replaceFile writes content to partial, flushes it and renames it to path, so that path is whole
// whenever the process dies. The caller holds a lock that covers partial; what a killed process
// left there is overwritten by the next.
func replaceFile(path, partial string, content io.Reader) error {
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial)
	}
	return err
}

// lockFile waits for a lock between processes. The system drops it when its holder dies.
func lockFile(ctx context.Context, path string) (unlock func(), err error) {
	lock := flock.New(path, flock.SetPermissions(fileMode))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
