package asset

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Listings remembers the entries of folders, for a source that does not change.
type Listings map[string][]fs.DirEntry

// Read lists a folder. A nil Listings remembers nothing.
func (l Listings) Read(source fs.FS, folder string) ([]fs.DirEntry, error) {
	if entries, known := l[folder]; known {
		return entries, nil
	}
	entries, err := fs.ReadDir(source, folder)
	if err == nil && l != nil {
		l[folder] = entries
	}
	return entries, err
}

// MatchPattern returns the path of the ReadMatches whose answer a file could change.
func MatchPattern(file string) string {
	return path.Join(path.Dir(file), "*"+strings.ToLower(path.Ext(file)))
}

// Matches returns the sorted locations of the files in a folder that have an extension, which is
// given in lower case. Unlike with ReadDir, the folder's other files are no part of the asset's
// identity. A folder that cannot be listed has none, since a source need not be able to list.
func (f *File) Matches(folder, extension string) []string {
	entries, _ := f.listings().Read(f.source, folder)
	var locations []string
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && name[0] != '.' && strings.EqualFold(path.Ext(name), extension) {
			locations = append(locations, path.Join(folder, name))
		}
	}
	f.record(ReadMatches, path.Join(folder, "*"+extension), []byte(strings.Join(locations, PartSeparator)), nil)
	return locations
}

func (f *File) listings() Listings {
	if f.direct == nil {
		return nil
	}
	return f.direct.Listings
}

// OtherCaseError is a missing file that exists under a name in another letter case. Such a
// reference works on the designer's computer, and not on a Linux server.
type OtherCaseError struct {
	Found string
}

func (e *OtherCaseError) Error() string { return fmt.Sprintf("%v, but %s", fs.ErrNotExist, e.Hint()) }

// Hint says where the file is.
func (e *OtherCaseError) Hint() string { return e.Found + " exists in another letter case" }

func (e *OtherCaseError) Unwrap() error { return fs.ErrNotExist }

// OtherCase returns what explains that a location is missing, or nil if its case does not.
func (l Listings) OtherCase(source fs.FS, location string) *OtherCaseError {
	found := "."
	for name := range strings.SplitSeq(location, "/") {
		entries, _ := l.Read(source, found)
		index := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
		if index < 0 {
			index = slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), name) })
		}
		if index < 0 {
			return nil
		}
		found = path.Join(found, entries[index].Name())
	}
	if found == location {
		return nil
	}
	return &OtherCaseError{Found: found}
}

// ExplainMissing returns err, or an error that says more if err is that location is missing.
func (f *File) ExplainMissing(location string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if other := f.listings().OtherCase(f.source, location); other != nil {
		return &fs.PathError{Op: "open", Path: location, Err: other}
	}
	return err
}
