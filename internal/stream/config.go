package stream

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/greenroom/greenroom/internal/stream/collision"
	"github.com/greenroom/greenroom/internal/stream/entities"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/orphans"
	"github.com/greenroom/greenroom/internal/stream/planner"
	"github.com/greenroom/greenroom/internal/stream/stalls"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// Config has the fields of greenroom.StreamConfig, which documents them.
type Config struct {
	Radii    planner.Radii
	Priority int

	Prefabs   map[string]string
	Resolve   func(object *world.Object, spawn func(prefab string, count int))
	Start     func(chunk *entities.Chunk, object *world.Object, index int) world.Vec
	Classify  func(object *world.Object) string
	Transient func(object *world.Object) bool

	Spawn   func(*entities.Entity) error
	Despawn func(*entities.Entity)
	Stages  []entities.Stage

	OnChunkActivate, OnChunkReady, OnChunkDeactivate, OnElsewhere func(*Chunk)

	OnReady     func()
	OnStall     func(stalls.News)
	LoadOnStall bool
	OnOrphan    func(orphans.Orphan)
	OnError     func(error)

	Solids           bool
	OnEnter, OnLeave func(*entities.Entity, collision.Zone)

	ActivationDelay int
	MaxSpawned      int
	Renamed         map[string]string

	Store           store.Store
	World           string
	SaveInterval    time.Duration
	MaxUnsaved      int
	MaxUnsavedBytes int
	Server          store.Server
	Lease           time.Duration
	MayClaim        func(*world.Map) bool
	Instance        string
	Lasting         bool
}

const (
	// maxStages lets an entity count its stages in a byte.
	maxStages = 254
	// A shorter lease would run out between two renewals on any real network.
	minLease = 100 * time.Millisecond
)

func (c *Config) check(lockstep bool) error {
	switch {
	case c.ActivationDelay < 0:
		return fmt.Errorf("the ActivationDelay %d is negative", c.ActivationDelay)
	case c.ActivationDelay > 0 && !lockstep:
		return errors.New("an ActivationDelay needs a lockstep room")
	case len(c.Stages) > maxStages:
		return fmt.Errorf("there are more than %d Stages", maxStages)
	case c.Priority != int(int32(c.Priority)):
		return fmt.Errorf("the Priority %d does not fit 32 bits", c.Priority)
	case c.MaxSpawned < 0 || c.MaxUnsaved < 0 || c.MaxUnsavedBytes < 0 || c.SaveInterval < 0:
		return errors.New("MaxSpawned, MaxUnsaved, MaxUnsavedBytes and SaveInterval can't be negative")
	case c.Lease != 0 && c.Lease < minLease:
		return fmt.Errorf("the Lease %v is shorter than %v", c.Lease, minLease)
	case c.Store == nil && c.World != "":
		return fmt.Errorf("the World %q needs a Store", c.World)
	case c.MayClaim != nil && (c.Store == nil || lockstep):
		return errors.New("MayClaim needs a Store, and a room that is not in lockstep")
	}
	for number := 1; number < len(c.Stages); number++ {
		if c.Stages[number-1].Deferred && !c.Stages[number].Deferred {
			return fmt.Errorf("of the Stages, %q follows a deferred one and is not deferred", c.Stages[number].Name)
		}
	}
	return cmp.Or(state.CheckRenamed(c.Renamed), c.Radii.Check(), c.checkInstance(lockstep))
}

func (c Config) withDefaults() Config {
	if c.Store != nil && c.Server.Name == "" {
		host, _ := os.Hostname()
		c.Server.Name = fmt.Sprintf("%s/%d", host, os.Getpid())
	}
	c.Prefabs = maps.Clone(c.Prefabs)
	c.Solids = c.Solids || c.OnEnter != nil || c.OnLeave != nil
	c.Renamed = maps.Clone(c.Renamed)
	c.MaxSpawned = cmp.Or(c.MaxSpawned, 10_000)
	c.World = cmp.Or(c.World, "default")
	c.SaveInterval = cmp.Or(c.SaveInterval, time.Second)
	c.MaxUnsaved = cmp.Or(c.MaxUnsaved, 1_000_000)
	c.MaxUnsavedBytes = cmp.Or(c.MaxUnsavedBytes, 256<<20)
	c.Lease = cmp.Or(c.Lease, 10*time.Second)
	return c
}

func checkArea(area levelindex.Area) error {
	if !state.Finite(area.Position) || !(area.Radius >= 0) {
		return fmt.Errorf("the area's Position %v must be finite, and its Radius %v not negative", area.Position, area.Radius)
	}
	return nil
}
