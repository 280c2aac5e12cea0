package pack

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/greenroom/greenroom/internal/level/packfile"
)

// Open opens a file or a folder of the pack. It and the file's Read block on the pack's storage.
// If the entry is damaged, the read that reaches its end fails with [ErrCorrupt].
func (p *Pack) Open(location string) (fs.File, error) {
	found := p.nodes[location]
	switch {
	case found == nil && !fs.ValidPath(location):
		return nil, &fs.PathError{Op: "open", Path: location, Err: fs.ErrInvalid}
	case found == nil:
		return nil, &fs.PathError{Op: "open", Path: location, Err: fs.ErrNotExist}
	case found.IsDir():
		return &openFolder{node: found, unread: found.children}, nil
	}
	content, err := p.archive.Open(found.entry)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: location, Err: err}
	}
	return &openFile{node: found, content: content}, nil
}

const noEntry = -1

// node is a file or a folder. It is its own fs.FileInfo.
type node struct {
	location string
	// entry is a position in the index, or noEntry for a folder.
	entry    int
	size     int64
	children []*node
}

func buildTree(entries []packfile.Entry) map[string]*node {
	nodes := make(map[string]*node, len(entries)+1)
	nodes["."] = &node{location: ".", entry: noEntry}
	for i, entry := range entries {
		child := &node{location: entry.Location, entry: i, size: entry.Size}
		for linked := false; !linked; {
			nodes[child.location] = child
			folder := path.Dir(child.location)
			parent := nodes[folder]
			linked = parent != nil
			if !linked {
				parent = &node{location: folder, entry: noEntry}
			}
			parent.children = append(parent.children, child)
			child = parent
		}
	}
	for _, folder := range nodes {
		slices.SortFunc(folder.children, func(a, b *node) int { return strings.Compare(a.location, b.location) })
	}
	return nodes
}

func (n *node) Name() string       { return path.Base(n.location) }
func (n *node) Size() int64        { return n.size }
func (n *node) ModTime() time.Time { return time.Time{} }
func (n *node) IsDir() bool        { return n.entry == noEntry }
func (n *node) Sys() any           { return nil }

func (n *node) Mode() fs.FileMode {
	if n.IsDir() {
		return fs.ModeDir | 0o555
	}
	return 0o444
}

type openFile struct {
	node    *node
	content io.Reader
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.node, nil }
func (f *openFile) Close() error               { return nil }

func (f *openFile) Read(buffer []byte) (int, error) {
	n, err := f.content.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		err = &fs.PathError{Op: "read", Path: f.node.location, Err: err}
	}
	return n, err
}

type openFolder struct {
	node   *node
	unread []*node
}

func (f *openFolder) Stat() (fs.FileInfo, error) { return f.node, nil }
func (f *openFolder) Close() error               { return nil }

func (f *openFolder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.node.location, Err: errors.New("is a directory")}
}

func (f *openFolder) ReadDir(limit int) ([]fs.DirEntry, error) {
	count := len(f.unread)
	if limit > 0 {
		if count == 0 {
			return nil, io.EOF
		}
		count = min(count, limit)
	}
	entries := make([]fs.DirEntry, count)
	for i, child := range f.unread[:count] {
		entries[i] = fs.FileInfoToDirEntry(child)
	}
	f.unread = f.unread[count:]
	return entries, nil
}
