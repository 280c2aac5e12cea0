package codec

import (
	"maps"
	"reflect"
	"sync/atomic"
)

// typeCache remembers what has been worked out about Go types, for any goroutine. The map is copied
// on write, so reading takes no lock. A lost race only costs working something out again.
type typeCache[V any] struct {
	known atomic.Pointer[map[reflect.Type]*V]
}

// get returns what is known of typ. If nothing is, it calls add, which must put typ in the map that
// it is given, and may put other types there too.
func (c *typeCache[V]) get(typ reflect.Type, add func(known map[reflect.Type]*V)) *V {
	var current map[reflect.Type]*V
	if stored := c.known.Load(); stored != nil {
		current = *stored
	}
	if found := current[typ]; found != nil {
		return found
	}
	next := map[reflect.Type]*V{}
	maps.Copy(next, current)
	add(next)
	c.known.Store(&next)
	return next[typ]
}
