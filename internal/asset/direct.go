package asset

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// MaxDependencyDepth bounds a chain of dependencies.
const MaxDependencyDepth = 1000

// Direct decodes on the caller's goroutine, with no actors, and remembers every outcome. It
// serves the content tool and the importers' tests.
type Direct struct {
	// OnWarning, if set, takes the faults that do not stop a load.
	OnWarning func(error)
	// Listings, if set, spares listing a folder again for each file in it.
	Listings Listings

	files    map[string]bool
	source   fs.FS
	decoders *Decoders
	outcomes map[ID]Need
	chain    []ID
	// delegated is the type of the dependencies that delegate loads, or nil.
	delegated reflect.Type
	delegate  func(location string) (any, error)
}

// NewDirect returns a Direct that reads from source.
func NewDirect(source fs.FS, decoders *Decoders) *Direct {
	return &Direct{source: source, decoders: decoders, outcomes: map[ID]Need{}, files: map[string]bool{}}
}

// Decode returns the T at location.
func Decode[T any](ctx context.Context, direct *Direct, location string) (*T, error) {
	loaded, err := direct.load(ctx, ID{Location: location, Type: reflect.TypeFor[T]()})
	if err != nil {
		return nil, err
	}
	return loaded.Value.(*T), nil
}

// Files returns the sorted paths of the files that have been read.
func (d *Direct) Files() []string { return slices.Sorted(maps.Keys(d.files)) }

// Forget drops what is remembered of id, so that its memory can be reclaimed.
func (d *Direct) Forget(id ID) { delete(d.outcomes, id) }

// Delegate leaves the dependencies of one type to load, which returns a pointer to that type.
func (d *Direct) Delegate(typ reflect.Type, load func(location string) (any, error)) {
	d.delegated, d.delegate = typ, load
}

func (d *Direct) load(ctx context.Context, id ID) (*Loaded, error) {
	if id.Type == d.delegated && len(d.chain) > 0 {
		value, err := d.delegate(id.Location)
		if err != nil {
			return nil, err
		}
		return &Loaded{Key: Key{ID: id}, Value: value}, nil
	}
	if known, ok := d.outcomes[id]; ok {
		return known.Loaded, known.Err
	}
	if start := slices.Index(d.chain, id); start >= 0 {
		return nil, At(id.Location, CycleError(d.chain[start:]))
	}
	if len(d.chain) >= MaxDependencyDepth {
		return nil, At(id.Location, fmt.Errorf("%w: more than %d nested dependencies", ErrTooLarge, MaxDependencyDepth))
	}
	d.chain = append(d.chain, id)
	loaded, err := d.decode(ctx, id)
	d.chain = d.chain[:len(d.chain)-1]
	d.outcomes[id] = Need{Loaded: loaded, Err: err}
	return loaded, err
}

func (d *Direct) decode(ctx context.Context, id ID) (*Loaded, error) {
	file := NewFile(ctx, d.source, id, DefaultMaxFileBytes)
	file.direct = d
	for {
		needs, err := file.Step(d.decoders)
		if err != nil {
			return nil, err
		}
		if len(needs) == 0 {
			return &Loaded{Key: Key{ID: id}, Value: file.value}, nil
		}
		for _, need := range needs {
			need.Loaded, need.Err = d.load(ctx, need.ID)
			if need.Err != nil && !need.Optional {
				return nil, At(id.Location, need.Err)
			}
		}
	}
}

// CycleError describes a cycle in which each asset needs the next, and the last needs the first.
func CycleError(cycle []ID) error {
	var shown strings.Builder
	for _, id := range cycle {
		shown.WriteString(id.Location + " -> ")
	}
	return fmt.Errorf("%w: %s%s", ErrCycle, shown.String(), cycle[0].Location)
}
