package greenroom

import (
	"cmp"
	"errors"
	"slices"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/stream/planner"
)

// WarpConfig describes a door, a staircase or a portal.
type WarpConfig struct {
	// Name is what the inspector shows. The default is the destination's map or level.
	Name string
	// From is where an observer counts as near. Its Radius defaults to the stream's active radius.
	// With a Map, it sees the observers that are confined to that map and those that roam.
	From Area
	// To is what is preloaded meanwhile. In another Level, its zero value is all of that level.
	To Area
	// Level is the location of the level that To is in, such as a map that the world file doesn't
	// list. Its pools are warmed through this stream's Prefabs and Resolve. The default is the
	// stream's own level.
	Level string
}

// Warp is a link whose destination is preloaded while an observer is near it. Moving the player is
// up to the game. Use it on the room's goroutine; no method blocks.
type Warp struct {
	stream *Stream
	config WarpConfig
	inner  planner.Warp
	// outpost warms the destination in another level.
	outpost *Pin
}

// Warp declares a link. A map that the level lacks is an [ErrUnknownName], which goes to OnError
// instead if that level hasn't loaded yet.
func (s *Stream) Warp(config WarpConfig) (*Warp, error) {
	if err := s.checkOpen(); err != nil {
		return nil, err
	}
	outside := config.Level != "" && config.Level != s.location
	err := errors.Join(config.From.check(), config.To.check())
	if outside && err == nil {
		err = asset.At(config.Level, asset.CheckLocation(config.Level))
	}
	if err != nil {
		return nil, asset.At(s.location, err)
	}
	err = s.checkNames(func() error {
		if outside {
			return s.checkArea(config.From)
		}
		return errors.Join(s.checkArea(config.From), s.checkArea(config.To))
	})
	if err != nil {
		return nil, err
	}
	warp := &Warp{stream: s, config: config}
	warp.inner = planner.Warp{
		Owner: warp, Name: cmp.Or(config.Name, config.To.Map, config.Level), From: config.From.inner(), To: config.To.inner(), Outside: outside,
	}
	s.planner.AddWarp(&warp.inner)
	s.wake()
	return warp, nil
}

// Ready reports that the destination is loaded, with its pools warm.
func (w *Warp) Ready() bool {
	s := w.stream
	if w.inner.Outside {
		return w.outpost != nil && w.outpost.stream.handedBack && w.outpost.Ready()
	}
	return s.level != nil && !slices.ContainsFunc(w.inner.To.Chunks(s.planner.Index), func(number int) bool {
		chunk := chunkOf(s.planner.Entry(number))
		return chunk == nil || chunk.data != dataWarm && !chunk.ready()
	})
}

// Remove ends the link. It can be called again.
func (w *Warp) Remove() {
	w.inner.Remove()
	w.stream.wake()
}

func (w *Warp) neared() {
	s := w.stream
	if !w.inner.Outside || !w.inner.Near() || w.outpost != nil || s.closing {
		return
	}
	config := StreamConfig{Priority: s.config.Priority, Prefabs: s.config.Prefabs, Resolve: s.config.Resolve, OnError: s.reportUntimely}
	w.outpost, s.outposts = (*Room)(s.room).warm(w.config.Level, w.config.To, config), append(s.outposts, w)
	w.outpost.stream.derived = s.derived
}

func (s *Stream) tendOutposts() {
	s.outposts = slices.DeleteFunc(s.outposts, func(warp *Warp) bool {
		if !warp.inner.Near() && (warp.inner.Until <= s.room.Now() || s.overLimit()) {
			warp.closeOutpost()
			return true
		}
		if !warp.inner.Near() {
			s.room.WakeAt(warp.inner.Until)
		}
		return false
	})
}

func (w *Warp) closeOutpost() {
	w.outpost.stream.Close()
	w.outpost = nil
}
