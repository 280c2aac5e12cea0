package loader

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// Layer returns a source in which each patch overrides the base and the patches before it. A file
// comes from the last layer that has it, along with its format and digest, and a folder lists the
// files of every layer. A patch can add and replace files, but not remove them.
//
// Check and Release go to every layer that has them, and the version's name joins the layers'
// names with "+". Layer reads nothing, and its result is safe on any goroutine.
func Layer(base fs.FS, patches ...fs.FS) fs.FS {
	stack := append(layers{base}, patches...)
	slices.Reverse(stack)
	for _, layer := range stack {
		if _, checked := layer.(CheckedSource); checked {
			return checkedLayers{&stack}
		}
	}
	return &stack
}

// checkedLayers is a type of its own because a pipeline trusts a source that checks itself to leave
// files out on purpose.
type checkedLayers struct{ *layers }

// layers has the overriding layer first.
type layers []fs.FS

func (l *layers) Open(name string) (fs.File, error) {
	layer, info, err := l.find(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return layer.Open(name)
	}
	entries, err := l.ReadDir(name)
	if err != nil {
		return nil, err
	}
	return &layeredFolder{name: name, info: info, unread: entries}, nil
}

// find passes over a layer only when the file is absent from it: an unreadable patch must not
// silently give the base's content.
func (l *layers) find(name string) (fs.FS, fs.FileInfo, error) {
	if !fs.ValidPath(name) {
		return nil, nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	for _, layer := range *l {
		if info, err := fs.Stat(layer, name); !errors.Is(err, fs.ErrNotExist) {
			return layer, info, err
		}
	}
	return nil, nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

func (l *layers) Stat(name string) (fs.FileInfo, error) {
	_, info, err := l.find(name)
	return info, err
}

func (l *layers) ReadDir(name string) ([]fs.DirEntry, error) {
	top, info, err := l.find(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return fs.ReadDir(top, name)
	}
	merged := map[string]fs.DirEntry{}
	for _, layer := range slices.Backward(*l) {
		if info, err := fs.Stat(layer, name); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
			continue
		}
		entries, err := fs.ReadDir(layer, name)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			merged[entry.Name()] = entry
		}
	}
	return slices.SortedFunc(maps.Values(merged), func(a, b fs.DirEntry) int {
		return strings.Compare(a.Name(), b.Name())
	}), nil
}

func (l *layers) Format(location string) string {
	layer, _, err := l.find(location)
	if source, ok := layer.(FormatSource); ok && err == nil {
		return source.Format(location)
	}
	return ""
}

func (l *layers) Digest(location string) (digest [sha256.Size]byte, known bool) {
	layer, _, err := l.find(location)
	if source, ok := layer.(DigestSource); ok && err == nil {
		return source.Digest(location)
	}
	return digest, false
}

func (l checkedLayers) Check(ctx context.Context) error {
	for _, layer := range *l.layers {
		if source, ok := layer.(CheckedSource); ok {
			if err := source.Check(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *layers) VersionName() string {
	var names []string
	for _, layer := range slices.Backward(*l) {
		if source, ok := layer.(VersionSource); ok && source.VersionName() != "" {
			names = append(names, source.VersionName())
		}
	}
	return strings.Join(names, "+")
}

// Release defers each call, so that a panic in one layer does not keep the others open.
func (l *layers) Release() {
	for _, layer := range slices.Backward(*l) {
		if source, ok := layer.(VersionSource); ok {
			defer source.Release()
		}
	}
}

// layeredFolder is an open folder with the merged listing.
type layeredFolder struct {
	name   string
	info   fs.FileInfo
	unread []fs.DirEntry
}

func (f *layeredFolder) Stat() (fs.FileInfo, error) { return f.info, nil }

func (f *layeredFolder) Close() error { return nil }

func (f *layeredFolder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.name, Err: errors.New("is a folder")}
}

func (f *layeredFolder) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(f.unread) {
		count = len(f.unread)
	}
	entries := f.unread[:count:count]
	f.unread = f.unread[count:]
	return entries, nil
}
