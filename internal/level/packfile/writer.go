package packfile

import (
	"archive/zip"
	"crypto/sha256"
	"io"
)

// entryDate is 1 January 1980, the first day that a zip can name. A real date would make two
// bakes of the same content differ.
const entryDate = 1<<5 | 1

// Writer writes a pack, entry by entry. The same calls give the same bytes.
type Writer struct {
	zip    *zip.Writer
	index  Index
	added  map[string]bool
	buffer []byte
}

// NewWriter starts a pack. level is the location that it is baked from, or empty for a folder.
func NewWriter(output io.Writer, level string) *Writer {
	return &Writer{zip: zip.NewWriter(output), index: Index{Version: Version, Level: level}, added: map[string]bool{}, buffer: make([]byte, 64<<10)}
}

// Add copies content into a new entry.
func (w *Writer) Add(location, format string, content io.Reader) error {
	stored, err := w.create(location)
	if err != nil {
		return err
	}
	hash := sha256.New()
	size, err := io.CopyBuffer(io.MultiWriter(stored, hash), content, w.buffer)
	if err != nil {
		return err
	}
	w.added[location] = true
	w.index.Entries = append(w.index.Entries, Entry{Location: location, Format: format, Size: size, Digest: [sha256.Size]byte(hash.Sum(nil))})
	return nil
}

// Has reports whether there is an entry at location.
func (w *Writer) Has(location string) bool { return w.added[location] }

// Close writes the index, and ends the zip.
func (w *Writer) Close() error {
	if err := w.index.validate(); err != nil {
		return err
	}
	stored, err := w.create(indexName)
	if err != nil {
		return err
	}
	if _, err := stored.Write(w.index.encode()); err != nil {
		return err
	}
	return w.zip.Close()
}

func (w *Writer) create(location string) (io.Writer, error) {
	return w.zip.CreateHeader(&zip.FileHeader{Name: location, Method: zip.Store, ModifiedDate: entryDate})
}
