package stream

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/pooling/stash"
	"github.com/greenroom/greenroom/world"
)

// Binding is what the game has said of one class, with its types erased.
type Binding struct {
	Prefab string
	// Object, if set, is the type that the prefab's pool must make.
	Object reflect.Type
	// Asset, if set, is the type that the prefab loads as, in place of a pool.
	Asset     reflect.Type
	Transient bool
	Spawn     func(*Entity) error
	Despawn   func(*Entity)
	Reloaded  func(*Entity)
}

// class is all that a stream needs to know of a class of objects. It is looked up once a chunk.
type class struct {
	Binding
	name string
	// hasPrefab is set if Prefab counts, even when it is empty.
	hasPrefab bool
	// seen is set once an object or a spawn has had the class.
	bound, seen bool
}

// classes say what each level object spawns, and what the game does with it.
type classes struct {
	stream *Stream
	named  map[string]*class
	// unseen counts the bound classes that nothing has had.
	unseen int
	// stages start with the class's own. The first urgentStages are not deferred.
	stages       []Stage
	urgentStages int

	// spawns is what the resolver has said of one object, through collect.
	spawns  []resolvedSpawn
	collect func(prefab string, count int)
}

type resolvedSpawn struct {
	prefab string
	count  int
}

func (cs *classes) init(s *Stream) {
	*cs = classes{stream: s, named: map[string]*class{}, stages: append([]Stage{{Name: "spawn"}}, s.config.Stages...)}
	cs.urgentStages = slices.IndexFunc(cs.stages, func(stage Stage) bool { return stage.Deferred })
	if cs.urgentStages < 0 {
		cs.urgentStages = len(cs.stages)
	}
	cs.collect = func(prefab string, count int) { cs.spawns = append(cs.spawns, resolvedSpawn{prefab, count}) }
}

// Bind gives a class a first stage of its own.
func (s *Stream) Bind(name string, binding Binding) error {
	if err := s.level.checkUnstarted("Bind"); err != nil {
		return err
	}
	if s.classes.named[name] != nil {
		return s.fail(fmt.Errorf("the class %q is bound already", name))
	}
	bound := &class{Binding: binding, name: name, hasPrefab: true, bound: true}
	if binding.Prefab == "" {
		bound.Prefab, bound.hasPrefab = s.config.Prefabs[name]
	}
	if bound.Prefab == "" && s.config.Resolve == nil {
		return s.fail(fmt.Errorf("the class %q has no prefab: set Binding.Prefab, or the stream's Prefabs or Resolve", name))
	}
	s.classes.named[name] = bound
	s.classes.unseen++
	return nil
}

// UnusedClasses returns the bound classes that no object of a loaded chunk and no spawn has had, sorted.
func (s *Stream) UnusedClasses() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.classes.named)), func(name string) bool { return s.classes.named[name].seen })
}

// prefabs returns the prefab of each class that has one, for a stream that warms on this one's behalf.
func (cs *classes) prefabs() map[string]string {
	all := map[string]string{}
	maps.Copy(all, cs.stream.config.Prefabs)
	for name, each := range cs.named {
		if each.Asset != nil {
			all[name] = ""
		} else if each.hasPrefab {
			all[name] = each.Prefab
		}
	}
	return all
}

func (cs *classes) get(name string) *class {
	found := cs.named[name]
	if found == nil {
		config := &cs.stream.config
		found = &class{name: name, Binding: Binding{Spawn: config.Spawn, Despawn: config.Despawn}}
		found.Prefab, found.hasPrefab = config.Prefabs[name]
		cs.named[name] = found
		cs.noteUnbound(found)
	} else if !found.seen {
		cs.unseen--
	}
	found.seen = true
	return found
}

// noteUnbound shows up a misspelt class. That it has no binding is no error in itself, since most
// levels have objects that are not meant to spawn.
func (cs *classes) noteUnbound(unbound *class) {
	s := cs.stream
	if s.warming != nil {
		return
	}
	if log := s.room.Log(); !unbound.hasPrefab && s.config.Resolve == nil && log.Enabled(context.Background(), slog.LevelDebug) {
		log.Debug("a class has no prefab, so its objects spawn nothing", "room", s.room.Name(), "level", s.location, "class", unbound.name)
	}
	if cs.unseen == 0 {
		return
	}
	const shortestWithTypo = 4
	for _, name := range s.UnusedClasses() {
		if name == unbound.name {
			continue
		}
		hint := fmt.Sprintf("the class %q is bound, but the level spells it %q", name, unbound.name)
		if plain(name) == plain(unbound.name) {
			s.timing.report(s.unknown(hint))
		} else if len(name) >= shortestWithTypo && !unbound.hasPrefab && levenshtein.ComputeDistance(plain(name), plain(unbound.name)) == 1 {
			// Two classes may differ by one letter on purpose, so this is no error.
			s.notices.logger(false).Warn("a bound class may be misspelt", "level", s.location, "bound", name, "found", unbound.name)
		}
	}
}

// plain drops the differences of case and punctuation.
func plain(name string) string {
	return strings.Map(func(letter rune) rune {
		if !unicode.IsLetter(letter) && !unicode.IsDigit(letter) {
			return -1
		}
		return unicode.ToLower(letter)
	}, name)
}

// resolve returns what an object of a class spawns. The next call reuses the slice.
func (cs *classes) resolve(object *world.Object, of *class) ([]resolvedSpawn, error) {
	spawns, err := cs.resolveAll(object, of)
	return slices.DeleteFunc(spawns, func(spawned resolvedSpawn) bool { return spawned.count == 0 }), err
}

// resolveAll also returns the prefabs that have a count of 0.
func (cs *classes) resolveAll(object *world.Object, of *class) ([]resolvedSpawn, error) {
	cs.spawns = cs.spawns[:0]
	resolver := cs.stream.config.Resolve
	switch {
	case of.hasPrefab:
		cs.collect(of.Prefab, 1)
		return cs.spawns, nil
	case resolver == nil:
		return nil, nil
	}
	err := cs.ask(object, func() { resolver(object, cs.collect) })
	total := 0
	for _, spawned := range cs.spawns {
		if spawned.count < 0 || spawned.count > stash.MaxCount-total {
			err = fmt.Errorf("%w: the count %d is negative or makes more than %d", asset.ErrTooLarge, spawned.count, stash.MaxCount)
			break
		}
		total += spawned.count
	}
	if err != nil {
		return nil, fmt.Errorf("resolving %v: %w", object.ID, err)
	}
	return cs.spawns, nil
}

// transient reports that an object's entities leave no record.
func (cs *classes) transient(object *world.Object, of *class) (transient bool, err error) {
	choose := cs.stream.config.Transient
	if of.Transient || choose == nil {
		return of.Transient, nil
	}
	err = cs.ask(object, func() { transient = choose(object) })
	return transient, err
}

// ask runs game code about an object. A runtime.Goexit never returns, so that is reported here.
func (cs *classes) ask(object *world.Object, question func()) (err error) {
	returned := false
	defer func() {
		if !returned {
			cs.stream.timing.report(cs.stream.fail(fmt.Errorf("resolving %v: %w", object.ID, err)))
		}
	}()
	cs.stream.notices.try(question, func(failure error) { err = failure })
	returned = true
	return err
}
