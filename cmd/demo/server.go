package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/loader/channel"
	"github.com/greenroom/greenroom/world"
)

const (
	// fastFrame keeps the pools' builders in step with rooms that tick without a pause.
	fastFrame    = 2 * time.Millisecond
	warmTimeout  = 2 * time.Second
	closeTimeout = 10 * time.Second
)

// server is what the rooms share. Once they run, only the report changes.
type server struct {
	options options
	console *console
	report  *report

	pipe        *greenroom.Pipeline
	projectiles *greenroom.Pool[projectile]
	// level is the location of the level, and prefabs that of each class's pool.
	level   string
	prefabs map[string]string
	// follower is nil without -content.
	follower *channel.Follower
	// database is nil without -state.
	database *database
	closers  []func()
}

// serve runs the whole server, and leaves nothing running.
func serve(ctx context.Context, options options, console *console, report *report) (err error) {
	s := &server{options: options, console: console, report: report}
	config := greenroom.Config{
		Decoders: []loader.Decoder{loader.Derive(surveyTerrain)},
		Frames:   greenroom.FrameConfig{Interval: tickInterval},
	}
	if options.fast {
		config.Frames.Interval = fastFrame
	}
	s.pipe, err = greenroom.New(config)
	if err != nil {
		return err
	}
	defer func() {
		// The pipeline repeats what a stream could not save.
		if closing := s.close(); closing != nil && (err == nil || !strings.Contains(err.Error(), closing.Error())) {
			err = errors.Join(err, closing)
		}
	}()

	if err := s.openContent(ctx); err != nil {
		return err
	}
	if err := s.registerPools(ctx); err != nil {
		return err
	}
	if err := s.loadLevel(ctx); err != nil {
		return err
	}
	if err := s.openDatabase(ctx); err != nil {
		return err
	}
	if err := s.serveInspector(); err != nil {
		return err
	}
	return s.runRooms(ctx)
}

// loadLevel fails early for a level that can't be played, and warms the place where players begin.
func (s *server) loadLevel(ctx context.Context) error {
	index, err := greenroom.Load[world.Level](ctx, s.pipe, s.level)
	if err != nil {
		return err
	}
	defer index.Release()
	level := index.Value()
	s.report.World, s.report.Chunks = s.level, len(level.Chunks)
	s.narrate("%s: %d maps in %d chunks", s.level, len(level.Maps), len(level.Chunks))
	// A level that has lost some of its maps is played, but not one that has lost them all.
	if len(level.Chunks) == 0 {
		return errors.Join(level.Problems...)
	}

	warming := s.pipe.Warm(ctx, s.level, greenroom.WarmConfig{Area: centreOf(&level.Chunks[0]).Within(0), Resolve: s.resolve})
	// The rooms find the chunks in the cache and the objects idle in their pools, and report
	// whatever failed here.
	defer warming.Release()
	select {
	case <-warming.Done():
	case <-time.After(warmTimeout):
	}
	return ctx.Err()
}

func (s *server) runRooms(ctx context.Context) error {
	ctx, stopAll := context.WithCancel(ctx)
	defer stopAll()
	seats := make([]seat, s.options.rooms)
	var rooms, progress sync.WaitGroup
	for number := range seats {
		seats[number] = seat{server: s, number: number, seen: map[placedObject]bool{}}
		rooms.Go(func() {
			seats[number].play(ctx)
			if seats[number].err != nil {
				stopAll()
			}
		})
	}
	// Progress would scroll the inspector's address away.
	if !s.options.json && s.options.http == "" {
		progress.Go(func() { s.showProgress(ctx) })
	}
	rooms.Wait()
	stopAll()
	progress.Wait()
	err := s.report.conclude(seats)
	// A server that shares its world may rightly have had no map.
	if err == nil && s.database == nil && s.report.Errors.Load() > 0 && s.report.ChunksActivated.Load() == 0 {
		return fmt.Errorf("%s: no chunk could be activated", s.level)
	}
	return err
}

func (s *server) showProgress(ctx context.Context) {
	for every := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-every:
			s.console.say("%s", s.report.progress())
		}
	}
}

// closeLast has something closed after the pipeline.
func (s *server) closeLast(closer func()) { s.closers = append(s.closers, closer) }

func (s *server) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err := s.pipe.Close(ctx)
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
	s.report.Created = s.pipe.Totals().Made
	if s.follower != nil {
		s.report.Version = s.follower.Status().Current.Name()
	}
	return err
}

// warn tells of a failure that the server outlives. It is safe on any goroutine.
func (s *server) warn(err error) {
	s.report.Errors.Add(1)
	s.console.say("warning: %v", err)
}

// check warns of an error, if there is one.
func (s *server) check(err error) {
	if err != nil {
		s.warn(err)
	}
}

// narrate is for progress, which -json leaves out.
func (s *server) narrate(format string, arguments ...any) {
	if !s.options.json {
		s.console.say(format, arguments...)
	}
}
