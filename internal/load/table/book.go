package table

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/load/codec"
)

// Book is a file of tables. It has at least one sheet.
type Book struct {
	// Sheets begin with the one that is meant when a location names none.
	Sheets []*Sheet
}

// Size returns about how much memory the book takes.
func (b *Book) Size() (size int64) {
	const perCell, perRow = 4, 12 + 16
	for _, sheet := range b.Sheets {
		size += int64(len(sheet.text) + perCell*len(sheet.ends) + perRow*len(sheet.rows))
	}
	return size
}

// Sheet returns the sheet of a name, in any case, or nil. The empty name is the first sheet's.
func (b *Book) Sheet(name string) *Sheet {
	index := slices.IndexFunc(b.Sheets, func(sheet *Sheet) bool { return name == "" || strings.EqualFold(sheet.Name, name) })
	if index < 0 {
		return nil
	}
	return b.Sheets[index]
}

// NoSheet returns the error for a name that [Book.Sheet] does not find.
func (b *Book) NoSheet(name string) error {
	var names []string
	for _, sheet := range b.Sheets {
		names = append(names, sheet.Name)
	}
	if names[0] == "" {
		return fmt.Errorf("%w: the file is one table, and %.80q can only name a row of it, which is no list", fs.ErrNotExist, name)
	}
	return fmt.Errorf("%w: no sheet is called %.80q; the sheets are %s", fs.ErrNotExist, name, strings.Join(names, ", "))
}

// Split divides the part of a location that names a row: "Maggot", or "Monsters/Maggot" with a sheet.
// No sheet has a slash in its name.
func (b *Book) Split(part string) (sheet *Sheet, key string) {
	name, key, found := strings.Cut(part, "/")
	if sheet := b.Sheet(name); found && name != "" && sheet != nil {
		return sheet, strings.TrimPrefix(key, "/")
	}
	return b.Sheets[0], part
}

// Part returns what names a row in a location, after the two slashes.
func (s *Sheet) Part(key string) string {
	if s.Name == "" {
		return key
	}
	return s.Name + "/" + key
}

// maxSuggested is the most keys that are compared with a missing one. A game may ask often.
const maxSuggested = 4096

// Find returns the index of the row with a key. Its error matches [fs.ErrNotExist].
func (s *Sheet) Find(key string) (int, error) {
	if !s.Has(key) {
		return 0, s.noRow(key)
	}
	return s.lookUp(key, -1), nil
}

// MissingRow is the error of a key that no row has. Its text does not say that a file is missing.
type MissingRow string

func (m MissingRow) Error() string { return string(m) }

// Is matches [fs.ErrNotExist].
func (m MissingRow) Is(target error) bool { return target == fs.ErrNotExist }

func (s *Sheet) noRow(key string) error {
	text := fmt.Sprintf("no row has %.80q in the column %.80q", key, s.cell(s.header, s.key))
	if s.Name != "" {
		text += fmt.Sprintf(" of sheet %q", s.Name)
	}
	if s.Len() <= maxSuggested {
		keys := make([]string, s.Len())
		for index := range keys {
			keys[index] = s.Key(index)
		}
		if nearest := codec.Nearest(key, keys); nearest != "" {
			text += fmt.Sprintf("; did you mean %q?", nearest)
		}
	}
	return MissingRow(text)
}
