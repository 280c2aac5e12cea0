package main

import (
	"cmp"
	"slices"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/world"
)

// maxPosts is how many of its maps a server keeps active with no bot near.
const maxPosts = 64

// territory is this server's part of the level. The maps are cut into strips from west to east, one for
// each server that is alive. Left to first come, first served, the server that starts first would keep
// every bot, and every map that they near.
//
// Servers may disagree for a moment about who is alive. That is harmless, since the store gives each map
// one owner whatever they ask for.
type territory struct {
	*match
	// level and roster are what mine was worked out from.
	level  *world.Level
	roster *[]string
	mine   map[string]bool
	// hadCompany is set once another server has been seen.
	hadCompany bool

	// told is what the stream last heard about each map that it has asked about.
	told map[string]bool
	// handovers keep out the maps that have changed hands. The stream asks about a map only when that
	// becomes wanted, so it must let go of it first.
	handovers map[string]*greenroom.Pin
	// posts keep maps claimed and active, so that a bot from another server goes on at once.
	posts []*greenroom.Observer
}

func newTerritory(m *match) *territory {
	return &territory{match: m, told: map[string]bool{}, handovers: map[string]*greenroom.Pin{}}
}

func (t *territory) mayClaim(place *world.Map) bool {
	t.told[place.Name] = t.mine[place.Name]
	return t.mine[place.Name]
}

func (t *territory) tick() {
	if level, roster := t.stream.Level(), t.database.roster.Load(); level != t.level || roster != t.roster {
		t.level = level
		t.roster = roster
		t.divide()
		t.movePosts()
		t.beginHandovers()
	}
	for name, absent := range t.handovers {
		if absent.Ready() || absent.Err() != nil {
			absent.Release()
			delete(t.handovers, name)
			delete(t.told, name)
		}
	}
}

func (t *territory) divide() {
	servers := *t.roster
	fromWest := slices.SortedStableFunc(slices.Values(t.level.Maps), func(a, b world.Map) int {
		return cmp.Compare(a.Bounds.Center().X, b.Bounds.Center().X)
	})
	t.mine = map[string]bool{}
	for index, place := range fromWest {
		if servers[index*len(servers)/len(fromWest)] == t.options.server {
			t.mine[place.Name] = true
		}
	}
	t.hadCompany = t.hadCompany || len(servers) > 1
	t.narrate("%d of the %d maps are for %s; the servers are %q", len(t.mine), len(fromWest), t.options.server, servers)
}

func (t *territory) movePosts() {
	// A server that has always been alone streams around its bots, and its first map.
	limit := 1
	if t.hadCompany {
		limit = maxPosts
	}
	for _, post := range t.posts {
		post.Remove()
	}
	t.posts = nil
	for _, place := range t.level.Maps {
		if t.mine[place.Name] && len(t.posts) < limit {
			post := t.stream.Observe(greenroom.Place{Map: place.Name, Position: place.Bounds.Center().Sub(place.Origin), Floor: place.Floor})
			post.SetName("post-" + place.Name)
			t.posts = append(t.posts, post)
		}
	}
}

func (t *territory) beginHandovers() {
	for _, place := range t.level.Maps {
		if told, asked := t.told[place.Name]; asked && told != t.mine[place.Name] && t.handovers[place.Name] == nil {
			t.handovers[place.Name] = t.stream.Exclude(place.Name)
		}
	}
}
