package channel

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder returns the channel in a folder, which the first publish creates. Any web server can serve
// that folder. Publishers take turns by a file lock. Folder does not block.
func Folder(path string) WritableStore {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return folder(path)
}

type folder string

func (f folder) String() string { return string(f) }

func (f folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

func (f folder) Get(_ context.Context, name, known string) (io.ReadCloser, string, error) {
	file, err := os.Open(f.path(name))
	if err != nil {
		return nil, "", err
	}
	if name != pointerName {
		return file, "", nil
	}
	defer func() { _ = file.Close() }()
	// The pointer is its own tag: file times are too coarse to tell two quick publishes apart.
	data, err := io.ReadAll(io.LimitReader(file, maxPointerBytes+1))
	if err != nil {
		return nil, "", err
	}
	if known != "" && known == string(data) {
		return nil, "", ErrUnchanged
	}
	return io.NopCloser(bytes.NewReader(data)), string(data), nil
}

func (f folder) GetRange(_ context.Context, name string, offset, length int64) (Part, error) {
	file, err := os.Open(f.path(name))
	if err != nil {
		return Part{}, err
	}
	content := struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, offset, length), file}
	return Part{ReadCloser: content, Offset: offset, ObjectSize: statedSize(file)}, nil
}

func (f folder) List(_ context.Context, name string) (objects []Object, err error) {
	entries, err := os.ReadDir(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		// An entry without information has been deleted meanwhile.
		if info, err := entry.Info(); err == nil && !info.IsDir() {
			objects = append(objects, Object{Name: name + "/" + entry.Name(), Size: info.Size(), Modified: info.ModTime()})
		}
	}
	return objects, err
}

func (f folder) Delete(_ context.Context, name string) error {
	if err := os.Remove(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f folder) PutPack(ctx context.Context, name string, content io.Reader, _ int64) error {
	return f.put(ctx, name, cancellable{ctx, content}, func() error { return nil })
}

type cancellable struct {
	ctx     context.Context
	content io.Reader
}

func (c cancellable) Read(buffer []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.content.Read(buffer)
}

func (f folder) PutPointer(ctx context.Context, name string, content []byte, known string) error {
	return f.put(ctx, name, bytes.NewReader(content), func() error {
		present, err := os.ReadFile(f.path(name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if string(present) != known {
			return ErrConflict
		}
		return nil
	})
}

func (f folder) put(ctx context.Context, name string, content io.Reader, condition func() error) error {
	directory := filepath.Dir(f.path(name))
	if err := os.MkdirAll(directory, folderMode); err != nil {
		return err
	}
	// Packs and the pointer have a lock each, so that a rollback never waits for an upload.
	unlock, err := lockFile(ctx, filepath.Join(directory, ".lock"))
	if err != nil {
		return err
	}
	defer unlock()
	if err := condition(); err != nil {
		return err
	}
	return replaceFile(f.path(name), ".partial", content)
}
