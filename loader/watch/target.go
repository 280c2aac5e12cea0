package watch

import (
	"io/fs"
	"os"
	"path/filepath"
)

// target is what a path leads to through all its links. It is zero if the path leads nowhere.
type target struct {
	info fs.FileInfo
	// realPath is set for a folder. It is absolute, and has no links.
	realPath string
}

func targetOf(path string) target {
	info, err := os.Stat(path)
	if err != nil {
		return target{}
	}
	if !info.IsDir() {
		return target{info: info}
	}
	if !filepath.IsAbs(path) && filepath.VolumeName(path) == "" && !os.IsPathSeparator(path[0]) {
		// filepath.Abs would remove a ".." before the links in front of it are resolved.
		workingFolder, _ := os.Getwd()
		path = workingFolder + string(filepath.Separator) + path
	}
	realPath, err := filepath.EvalSymlinks(path)
	if err != nil {
		return target{}
	}
	return target{info, realPath}
}

// equal ignores what happens inside a folder, which has a watch of its own.
func (t target) equal(other target) bool {
	switch {
	case t.info == nil || other.info == nil:
		return t.info == nil && other.info == nil
	case !os.SameFile(t.info, other.info) || t.info.Mode() != other.info.Mode() || t.realPath != other.realPath:
		return false
	}
	return t.info.IsDir() || t.info.Size() == other.info.Size() && t.info.ModTime().Equal(other.info.ModTime())
}
