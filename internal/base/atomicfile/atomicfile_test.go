package atomicfile_test

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/greenroom/greenroom/internal/base/atomicfile"
)

func text(content string) func(io.Writer) error {
	return func(file io.Writer) error {
		_, err := io.WriteString(file, content)
		return err
	}
}

func wantFolder(t *testing.T, folder string, want ...string) {
	t.Helper()
	entries, _ := os.ReadDir(folder)
	var got []string
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(folder, entry.Name()))
		got = append(got, entry.Name()+"="+string(content))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "file")
	if err := atomicfile.Write(path, ".new-", 0o644, text("old")); err != nil {
		t.Fatal(err)
	}
	err := atomicfile.Write(path, ".new-", 0o644, func(file io.Writer) error {
		return errors.Join(text("half")(file), io.ErrShortWrite)
	})
	if !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	wantFolder(t, folder, "file=old")
}

func TestOnlyAbandonedTemporaryFilesAreRemoved(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{".new-" + rand.Text(), ".new-notes"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("left"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	err := atomicfile.Write(filepath.Join(folder, "slow"), ".new-", 0o644, func(file io.Writer) error {
		quick := atomicfile.Write(filepath.Join(folder, "quick"), ".new-", 0o644, text("2"))
		return errors.Join(quick, text("1")(file))
	})
	if err != nil {
		t.Fatal(err)
	}
	wantFolder(t, folder, ".new-notes=left", "quick=2", "slow=1")
}
