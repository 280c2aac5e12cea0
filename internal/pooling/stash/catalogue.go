package stash

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/greenroom/greenroom/internal/asset"
)

// Catalogue is the registry's state apart from its actors: the registrations, which pools were
// destroyed when, and the locations' records.
type Catalogue struct {
	env      *Env
	exact    map[string]*Kind
	patterns []*Kind
	// destroyed has, for a location under a pattern, the birth before which handles are dead.
	destroyed map[string]uint64
	records   map[string]*Record
}

// NewCatalogue returns an empty catalogue.
func NewCatalogue(env *Env) *Catalogue {
	return &Catalogue{env: env, exact: map[string]*Kind{}, destroyed: map[string]uint64{}, records: map[string]*Record{}}
}

func (k *Kind) covers(location string) bool {
	return k.Pattern == location || !k.Exact && doublestar.MatchUnvalidated(k.Pattern, location)
}

// covering returns the earliest registration that covers location, or nil.
func (c *Catalogue) covering(location string) *Kind {
	if kind := c.exact[location]; kind != nil {
		return kind
	}
	if index := slices.IndexFunc(c.patterns, func(kind *Kind) bool { return kind.covers(location) }); index >= 0 {
		return c.patterns[index]
	}
	return nil
}

// Register refuses a registration that covers, or is covered by, another.
func (c *Catalogue) Register(kind *Kind) error {
	clash := c.covering(kind.Pattern)
	if clash == nil && !kind.Exact {
		for _, other := range slices.AppendSeq(slices.Clone(c.patterns), maps.Values(c.exact)) {
			if kind.covers(other.Pattern) {
				clash = other
			}
		}
	}
	switch {
	case clash != nil:
		return asset.At(kind.Pattern, fmt.Errorf("%w as %q", ErrRegistered, clash.Pattern))
	case kind.Exact:
		c.exact[kind.Pattern] = kind
	default:
		c.patterns = append(c.patterns, kind)
	}
	return nil
}

// Unregister ends a registration, or all of them if kind is nil.
func (c *Catalogue) Unregister(kind *Kind) {
	owned := func(location string) bool { return kind == nil || c.covering(location) == kind }
	maps.DeleteFunc(c.records, func(location string, _ *Record) bool { return owned(location) })
	maps.DeleteFunc(c.destroyed, func(location string, _ uint64) bool { return owned(location) })
	ends := func(other *Kind) bool {
		other.ended.Store(kind == nil || other == kind)
		return other.ended.Load()
	}
	maps.DeleteFunc(c.exact, func(_ string, other *Kind) bool { return ends(other) })
	c.patterns = slices.DeleteFunc(c.patterns, ends)
}

// Resolve returns the registration of a handle's pool. running is that of the location's actor, if
// it has one, which spares matching patterns.
func (c *Catalogue) Resolve(handle *Handle, running *Kind) (*Kind, error) {
	owner, asked := running, cmp.Or(handle.Kind, handle.found)
	if owner == nil {
		if err := asset.CheckLocation(handle.Location); err != nil {
			return nil, err
		}
		owner = c.covering(handle.Location)
	}
	switch {
	case handle.Birth < c.destroyed[handle.Location]:
		return nil, ErrDestroyed
	case owner != nil && (asked == nil || asked == owner):
		handle.found = owner
		return owner, nil
	case asked == nil:
		return nil, ErrNotRegistered
	case asked.ended.Load():
		return nil, ErrDestroyed
	case !asked.covers(handle.Location):
		return nil, fmt.Errorf("%w: it does not match %q", ErrNotRegistered, asked.Pattern)
	}
	return nil, fmt.Errorf("%w as %q", ErrRegistered, owner.Pattern)
}

// Destroyed kills the handles that exist for location. A registration of it alone ends too.
func (c *Catalogue) Destroyed(kind *Kind, location string) {
	delete(c.records, location)
	if kind.Exact {
		delete(c.exact, location)
		kind.ended.Store(true)
		return
	}
	birth := c.env.NextBirth()
	kind.destroyed(destruction{location, birth}, c.destroyed[location] > 0)
	c.destroyed[location] = birth
}

// Record returns a location's record, which it starts if there is none.
func (c *Catalogue) Record(location string) *Record {
	if c.records[location] == nil {
		c.records[location] = &Record{}
	}
	return c.records[location]
}

// Retired drops a record that says nothing, so that mistyped locations don't pile up.
func (c *Catalogue) Retired(location string) {
	if record := c.records[location]; record.Config.Load() == nil && record.PeakLent.Load() == 0 {
		delete(c.records, location)
	}
}

// Records returns a copy of the map of records.
func (c *Catalogue) Records() map[string]*Record { return maps.Clone(c.records) }
