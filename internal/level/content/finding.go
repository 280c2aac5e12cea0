// Package content is what the commands of the content tool share: finding the asset root, listing
// its files, reading levels one at a time, and saying where a fault is.
package content

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/packfile"
)

// Finding is one thing that is wrong with a file.
type Finding struct {
	Location string
	// Line is counted from 1. It is 0 when it is unknown or the file is not text.
	Line int
	Err  error
	// Warning marks what does not stop the content from loading.
	Warning bool
}

// Warningf returns a warning about a file as a whole.
func Warningf(location, format string, arguments ...any) Finding {
	return Finding{Location: location, Err: fmt.Errorf(format, arguments...), Warning: true}
}

// BrokenReference is a file that another names, and that cannot be reached.
type BrokenReference struct {
	Target string
	Err    error
}

func (r *BrokenReference) Error() string {
	otherCase, isOtherCase := errors.AsType[*asset.OtherCaseError](r.Err)
	switch {
	case isOtherCase:
		return fmt.Sprintf("broken reference: %s is missing, but %s", r.Target, otherCase.Hint())
	case errors.Is(r.Err, asset.ErrLocation):
		return fmt.Sprintf("broken reference: %s is outside the asset root (see --root)", r.Target)
	case errors.Is(r.Err, fs.ErrNotExist):
		return fmt.Sprintf("broken reference: %s is missing", r.Target)
	}
	return fmt.Sprintf("broken reference to %s: %v", r.Target, r.Err)
}

func (r *BrokenReference) Unwrap() error { return r.Err }

// Explain takes apart the failure of a location. Each cause goes to the file in which it must be
// mended: a malformed file's to that file, and a missing one's to the line that names it.
func Explain(location string, err error) []Finding {
	return explain(nil, &asset.Error{Location: location}, err)
}

func explain(referrer, at *asset.Error, err error) []Finding {
	if err == nil {
		return nil
	}
	if _, nested := errors.AsType[*asset.Error](err); !nested {
		return []Finding{blame(referrer, at, err)}
	}
	var findings []Finding
	switch err := err.(type) { //nolint:errorlint // This walks the tree of errors, one node at a time.
	case *asset.Error:
		if fileOf(err.Location) != fileOf(at.Location) || at.Line > 0 {
			referrer = at
		}
		return explain(referrer, err, err.Err)
	case interface{ Unwrap() []error }:
		for _, cause := range err.Unwrap() {
			findings = append(findings, explain(referrer, at, cause)...)
		}
		return findings
	}
	return explain(referrer, at, errors.Unwrap(err))
}

// blame places a cause that arose in the file at, which referrer led to, if it is not nil.
func blame(referrer, at *asset.Error, cause error) Finding {
	target := fileOf(at.Location)
	failedRead, unreadable := cause.(*fs.PathError) //nolint:errorlint // Only a bare one can be reworded.
	if unreadable {
		target, cause = failedRead.Path, failedRead.Err
	}
	if errors.Is(cause, packfile.ErrCorrupt) {
		return Finding{Location: target, Err: cause}
	}
	isReference := unreadable || errors.Is(cause, asset.ErrLocation) || errors.Is(cause, asset.ErrNoDecoder)
	if referrer != nil && at.Line == 0 && (isReference || errors.Is(cause, asset.ErrCycle)) {
		// A file that fails to read another, with no line to show for it, is its own referrer.
		if target == fileOf(at.Location) || fileOf(referrer.Location) == fileOf(at.Location) {
			at = referrer
		}
	}
	switch {
	case isReference && target != fileOf(at.Location):
		cause = &BrokenReference{Target: target, Err: cause}
	case errors.Is(cause, asset.ErrNoDecoder):
		cause = fmt.Errorf("%s is not a level: %w", path.Base(target), cause)
	}
	return Finding{Location: fileOf(at.Location), Line: at.Line, Err: cause}
}

func fileOf(location string) string {
	file, _ := asset.Split(location)
	return file
}

// Sorted orders findings by file and line, and drops repeats: a fault in a tileset is met once
// for each map that uses it.
func Sorted(findings []Finding) []Finding {
	compare := func(a, b Finding) int {
		if order := cmp.Or(cmp.Compare(a.Location, b.Location), cmp.Compare(a.Line, b.Line)); order != 0 {
			return order
		}
		return cmp.Compare(a.Err.Error(), b.Err.Error())
	}
	slices.SortStableFunc(findings, compare)
	return slices.CompactFunc(findings, func(a, b Finding) bool { return compare(a, b) == 0 })
}

// Errors counts the findings that are not warnings.
func Errors(findings []Finding) (count int) {
	for _, finding := range findings {
		if !finding.Warning {
			count++
		}
	}
	return count
}
