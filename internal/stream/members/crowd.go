package members

import (
	"fmt"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/notices"
	"github.com/greenroom/greenroom/internal/stream/placement"
	"github.com/greenroom/greenroom/internal/stream/sites"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/world"
)

// crowd counts the records in memory of one chunk's spawned entities.
type crowd struct {
	chunk string
	count int
	// countedIn is the last version in which all of the chunk's records are known to have been reconciled.
	countedIn int32
}

func (s *Set) crowdOf(chunk string) *crowd {
	found := s.crowds[chunk]
	if found == nil {
		found = &crowd{chunk: chunk}
		s.crowds[chunk] = found
	}
	return found
}

// count keeps a record in the crowd of its chunk.
func (s *Set) count(m *Member, d decision) {
	name := ""
	if m.Kind == state.Spawned && d.Chunk != placement.NoChunk && d.Kind != placement.Gone && d.Kind != placement.Orphan {
		name = s.view.Atlas.Index.Chunk(d.Chunk).Name
	}
	if old := m.crowd; old != nil {
		if old.chunk == name {
			return
		}
		m.crowd = nil
		old.count--
		if old.count == 0 && s.crowds[old.chunk] == old {
			delete(s.crowds, old.chunk)
		}
	}
	if name != "" {
		m.crowd = s.crowdOf(name)
		m.crowd.count++
	}
}

// vacancy is where a new entity can go.
type vacancy struct {
	sites.Destination
	// group is where a new member's group is kept, if that is in the world. host is the attached chunk that the
	// entity will belong to, or nil.
	group *state.Site
	host  *Host
}

// anchor keeps a transient entity with the chunk that it began in, and a member with its group.
func (v *vacancy) anchor(of *state.Data) *state.Site {
	if v.group == nil && (of.Flags.Has(state.Transient) || of.Group != "") {
		return new(v.Site)
	}
	return v.group
}

// findVacancy fails if a place is in no chunk, or the chunk that the entity would belong to is full. data is nil for
// an entity that has no record.
func (s *Set) findVacancy(place *levelindex.Place, flags state.Flags, data *state.Data, found *vacancy) error {
	switch err := s.FindDestination(place, placement.NoChunk, &found.Destination); {
	case err != nil:
		return err
	case found.Chunk == placement.NoChunk:
		return s.Outside(*place)
	}
	chunk := found.Chunk
	if data != nil {
		if site, joins := s.siteOfGroup(data); joins {
			found.group, chunk = new(site), s.Holder(site)
		}
	}
	found.host = s.HostNumbered(chunk)
	switch info := s.view.Atlas.Index.Chunk(chunk); {
	case flags.Has(state.Transient) && !found.host.Open():
		return s.notices.Fail(fault.Explain(notices.ErrNotReady, "a transient entity needs an active chunk, and %q is not active", info.Name))
	case s.crowdIn(info, found.host) >= s.config.MaxSpawned:
		return s.notices.FailChunk(info.Name, fmt.Errorf("%w (MaxSpawned is %d)", notices.ErrChunkFull, s.config.MaxSpawned))
	}
	return nil
}

// siteOfGroup returns where the other members of a record's group are kept, if any is in the world.
func (s *Set) siteOfGroup(of *state.Data) (site state.Site, found bool) {
	if of.Group == "" {
		return site, false
	}
	s.view.Now = s.records.Now()
	for _, other := range s.table.Group(of.Group) {
		present := other.ID != of.ID && other.Placed() && !other.Flags.Has(state.Removed) && !other.Expired(s.view.Now)
		if present && s.Holder(other.Site()) != placement.NoChunk {
			return other.Site(), true
		}
	}
	return site, false
}

// eachIn visits the records on the squares that a chunk touches.
func (s *Set) eachIn(info *world.ChunkInfo, visit func(*record)) {
	for cursor := s.table.In(s.view.Atlas.Map(info.Map).Area(info.Bounds)); !cursor.Done(); {
		cursor.Advance(recordsPerStep, visit)
	}
}

// crowdIn counts a chunk's spawned entities. host is nil unless it is attached.
func (s *Set) crowdIn(info *world.ChunkInfo, host *Host) int {
	unrecorded := 0
	if host != nil {
		unrecorded = host.Unrecorded
	}
	if s.HasScan() && s.crowdOf(info.Name).countedIn != s.version {
		// Some of the chunk's records may not have been counted since a restore or a new version.
		s.eachIn(info, s.scanOne)
		s.crowdOf(info.Name).countedIn = s.version
	}
	count := unrecorded
	if found := s.crowds[info.Name]; found != nil {
		count += found.count
	}
	if count >= s.config.MaxSpawned {
		// Those that have expired since the last tick leave room.
		s.view.Now = s.records.Now()
		if s.TimerDue() {
			s.eachIn(info, func(found *record) {
				if found.Expired(s.view.Now) {
					s.Reconcile(s.memberOf(found))
				}
			})
		}
		count = unrecorded + s.crowdOf(info.Name).count
	}
	if host.Loaded() {
		return count
	}
	return s.records.Crowd(info, count)
}
