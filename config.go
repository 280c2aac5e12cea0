package greenroom

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"runtime"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/loader"
)

// Config sets up a [Pipeline]. Its zero value works.
type Config struct {
	// Source holds the assets. It must be safe for concurrent use. The default is an empty one.
	Source fs.FS
	// Decoders add to the built-in ones, and replace those of the same type and format.
	Decoders []loader.Decoder
	// Loaders is how many assets are read and decoded at once. The default is GOMAXPROCS.
	Loaders int
	// MaxQueuedLoads is how many requests may wait before the next fails with [ErrOverloaded]. The
	// default is 65,536.
	MaxQueuedLoads int
	// MaxFileBytes is the largest file that a decoder may read. The default is 256 MiB.
	MaxFileBytes int64
	// MemoryLimit is how many bytes of decoded assets are kept before the cache and lingering chunks
	// give way. Assets in use are never dropped. The default is 256 MiB.
	MemoryLimit int64

	// Builders is how many New and Destroy hooks may run in the background at once. The default is
	// four times GOMAXPROCS. Their time comes out of the frame budget.
	Builders int
	Frames   FrameConfig
	Cleanup  CleanupConfig
	// LeakAfter, if set, logs a warning with the call site of each lease that is held for longer. It
	// makes every get far slower, and is meant for development.
	LeakAfter time.Duration

	// Logger is told of preloads, recalls, clean-ups and failures. A slow handler holds up only the
	// room or the loader that logs: the pools' records wait in a queue, which drops those beyond 16,384.
	// The default is silence.
	Logger *slog.Logger
}

// FrameConfig divides time among all the rooms and builders of a pipeline.
type FrameConfig struct {
	// Interval is the length of a frame. Set it to your rooms' tick interval. The default is 50 ms.
	Interval time.Duration
	// Budget is the time that is granted per frame, over all cores. Whoever spends more than a grant
	// repays that out of later ones. Work that asks for no grant, such as loading mode, lockstep rooms
	// and PreloadNow, is never held back, and is taken off the next frames' grants. The default is
	// half of what GOMAXPROCS cores have in Interval.
	Budget time.Duration
	// Manual leaves the frames to [Pipeline.StartFrame] instead of a timer.
	Manual bool
	// MaxObjects is the most objects that builders make per frame. The default, 0, is no limit.
	MaxObjects int
	// LocationInterval is the least time between the starts of two pools' preloads. The default is 0.
	LocationInterval time.Duration
	// Strict has a room that is in debt sit ticks out, so that the mean frame keeps to Budget. By
	// default every busy room takes one step in each tick, and many such steps can add up to more.
	Strict bool
}

// CleanupConfig destroys objects that have gone unused. It is off unless MaxIdle is set.
type CleanupConfig struct {
	// MaxIdle is how long after its last use an object outside every reserve is destroyed.
	MaxIdle time.Duration
	// Interval is how often pools that have idle objects are looked at. The default is MaxIdle / 4.
	Interval time.Duration
}

func (c Config) check() error {
	for _, field := range []struct {
		name  string
		value int64
	}{
		{"Loaders", int64(c.Loaders)}, {"MaxQueuedLoads", int64(c.MaxQueuedLoads)}, {"MaxFileBytes", c.MaxFileBytes},
		{"MemoryLimit", c.MemoryLimit}, {"Builders", int64(c.Builders)}, {"LeakAfter", int64(c.LeakAfter)},
		{"Frames.Interval", int64(c.Frames.Interval)}, {"Frames.Budget", int64(c.Frames.Budget)},
		{"Frames.MaxObjects", int64(c.Frames.MaxObjects)}, {"Frames.LocationInterval", int64(c.Frames.LocationInterval)},
		{"Cleanup.MaxIdle", int64(c.Cleanup.MaxIdle)}, {"Cleanup.Interval", int64(c.Cleanup.Interval)},
	} {
		if field.value < 0 {
			return fmt.Errorf("greenroom: Config.%s is negative", field.name)
		}
	}
	if c.Cleanup.Interval > 0 && c.Cleanup.MaxIdle == 0 {
		return errors.New("greenroom: Config.Cleanup.Interval is set, but Config.Cleanup.MaxIdle is not")
	}
	for index, decoder := range c.Decoders {
		if err := (*asset.Decoder)(&decoder).Check(); err != nil {
			return fmt.Errorf("greenroom: Config.Decoders[%d]: %w", index, err)
		}
	}
	return nil
}

func (c Config) withDefaults() Config {
	cores := runtime.GOMAXPROCS(0)
	if c.Source == nil {
		c.Source = embed.FS{}
	}
	c.Loaders = cmp.Or(c.Loaders, cores)
	c.MaxQueuedLoads = cmp.Or(c.MaxQueuedLoads, 1<<16)
	c.MaxFileBytes = cmp.Or(c.MaxFileBytes, asset.DefaultMaxFileBytes)
	c.MemoryLimit = cmp.Or(c.MemoryLimit, 256<<20)
	c.Builders = cmp.Or(c.Builders, 4*cores)
	c.Frames.Interval = cmp.Or(c.Frames.Interval, 50*time.Millisecond)
	c.Frames.Budget = cmp.Or(c.Frames.Budget, max(c.Frames.Interval*time.Duration(cores)/2, 1))
	if c.Cleanup.MaxIdle > 0 {
		c.Cleanup.Interval = cmp.Or(c.Cleanup.Interval, max(c.Cleanup.MaxIdle/4, time.Millisecond))
	}
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return c
}
