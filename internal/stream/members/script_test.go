package members

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/gate"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/orphans"
	"github.com/greenroom/greenroom/internal/stream/records"
	"github.com/greenroom/greenroom/internal/stream/sites"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/testkit/testrow"
)

// script owns a set in memory, and plays its entities. Only the game's own spawn, and it notes what the set does to
// them: "+name", "-name", and "name>b" for a handover to the chunk b.
type script struct {
	*testrow.Room
	set     Set
	records records.Records[Member]
	gate    gate.Gate
	loader  chunks.Loader
	hosts   map[rune]*stage
	live    map[string]*puppet
	serial  int64
}

func (*script) Ticking() bool { return true }
func (*script) BeginCalls()   {}
func (*script) EndCalls()     {}

func play(t *testing.T, level ...string) *script {
	s := &script{Room: testrow.NewRoom(t, level...), hosts: map[rune]*stage{}, live: map[string]*puppet{}}
	s.records = records.InMemory[Member]("level", s.Clock)
	s.loader = chunks.Loader{Room: s.Room, Notices: &s.Notices, Alarms: &s.Alarms, Classes: chunks.Classes{Prefabs: map[string]string{"": "", "npc": ""}}}
	s.loader.Init()
	s.set.Init(Config{
		Room: s, Loader: &s.loader, Records: s.records, Gate: &s.gate, Wake: func() {}, MaxSpawned: 3,
		Find: func(string) Entity { return nil }, Record: func(string) {}, OnOrphan: func(orphan orphans.Orphan) { s.Note("orphan", orphan.ID) },
	}, testrow.Level{}.Atlas())
	s.edit(level...)
	return s
}

// edit moves to another version of the level, with every chunk closed.
func (s *script) edit(level ...string) {
	s.Level = level
	atlas := s.Level.Atlas()
	s.records.SetAtlas(atlas, time.Time{})
	s.set.Rebase(atlas)
}

func (s *script) open(names string) {
	for _, name := range names {
		host, atlas := &stage{script: s}, s.set.Atlas()
		s.hosts[name] = host
		host.data.Init(&s.loader, func() {})
		host.data.Describe(atlas.Index.Chunk(int(name-'a')), atlas.Map(0))
		host.data.Fetch(0)
		s.Deliver(string(name))
		for host.data.Phase == chunks.Resolving {
			host.data.ResolveStep()
		}
		host.Init(&s.set, &host.data, host, func() {})
		host.ListPages()
		host.Attach()
		host.Load(s.records.HoldChunk(host.data.Map, host.data.Info, nil, nil, nil))
	}
}

// shut deactivates and unloads a chunk.
func (s *script) shut(name rune, want string) {
	s.Helper()
	host := s.hosts[name]
	delete(s.hosts, name)
	host.Leave()
	for _, each := range host.puppets() {
		each.Despawn()
	}
	host.End()
	host.Detach()
	s.tick(want)
	host.data.Unload()
}

func (s *script) step() (stepped bool) {
	switch set := &s.set; {
	case set.HasStep():
		set.Step()
	case set.HasRequestStep(true):
		set.RequestStep()
	case set.Unsettled():
		set.SettleOne()
	case set.TimerDue():
		set.EndTimer()
	case slices.ContainsFunc(slices.Sorted(maps.Keys(s.hosts)), func(name rune) bool { return s.hosts[name].step() }):
	case set.HasScan():
		set.ScanStep()
	default:
		return false
	}
	return true
}

// tick lets a second pass and takes every step. It checks the set's invariant after each, and then what was noted.
func (s *script) tick(want string) {
	s.Helper()
	s.Pass(time.Second)
	for s.set.BeginTick(); s.step(); {
		s.must(s.set.Check(func(Entity) bool { return false }, func(*Host) bool { return false }))
	}
	s.set.EndTick()
	s.Saw(want)
}

func (s *script) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func at(chunk rune) levelindex.Place { return levelindex.Place{Position: testrow.Middle(chunk)} }

func (s *script) add(name string, chunk rune, config SpawnConfig) error {
	config.Class, config.Name, config.Place = "npc", name, at(chunk)
	_, err := s.set.Spawn(&config)
	return err
}

func (s *script) walk(name string, to rune) {
	m := s.live[name].member
	var goal sites.Destination
	from := s.set.ChunkOf(m)
	s.must(s.set.FindDestination(new(at(to)), from, &goal))
	if s.set.Crosses(m, from, goal) {
		s.set.Cross(m, from, goal.Site)
	} else {
		s.set.Stay(m, from, goal)
	}
}

// stage is a chunk's [Life]. Its level objects spawn nothing.
type stage struct {
	Host
	script *script
	data   chunks.Chunk
}

func (c *stage) step() (stepped bool) {
	switch {
	case c.State() == Inactive && c.Settled():
		c.script.serial++
		c.Begin(c.script.serial)
		c.Ripen()
	case c.Open() && c.Sleepers() > 0:
		first, _ := c.FirstSleeper()
		c.Wake(first)
	default:
		return false
	}
	return true
}

func (c *stage) puppets() []*puppet {
	all := slices.SortedFunc(maps.Values(c.script.live), func(a, b *puppet) int { return cmp.Compare(a.name, b.name) })
	return slices.DeleteFunc(all, func(each *puppet) bool { return each.host != &c.Host })
}

func (*stage) Passed(*chunks.Recipe, int32) bool { return false }
func (*stage) Has(*chunks.Recipe, int32) bool    { return false }
func (*stage) Paused() bool                      { return false }
func (*stage) Remake(*chunks.Recipe, int32)      {}

func (c *stage) SpawnUnrecorded(id string, _ *chunks.Recipe, _ state.Flags, _ state.Site) {
	c.script.Note("unrecorded", id)
}

func (c *stage) MemberAt(slot int) (m *Member, found bool) {
	if all := c.puppets(); slot < len(all) {
		return all[slot].member, true
	}
	return nil, false
}

func (c *stage) Wake(first *Member) {
	for _, each := range c.UnitOf(first, nil) {
		c.script.live[each.ID] = &puppet{script: c.script, name: each.ID, host: &c.Host, recipe: each.Recipe}
		c.Woken(each.Member, c.script.live[each.ID])
		c.script.Note("+" + each.ID)
	}
}

// puppet is an [Entity] that stands where its record does.
type puppet struct {
	script *script
	name   string
	host   *Host
	recipe *chunks.Recipe
	member *Member
	doomed bool
}

func (p *puppet) Host() *Host            { return p.host }
func (p *puppet) Recipe() *chunks.Recipe { return p.recipe }
func (p *puppet) Live() bool             { return !p.doomed }
func (p *puppet) Site() state.Site {
	return state.Site{Storey: p.member.Storey, Position: p.member.Row().Position}
}
func (p *puppet) Place() levelindex.Place { return p.script.set.placeOf(p.Site()) }
func (p *puppet) Remember() *Member       { return p.member }
func (p *puppet) Tie(m *Member)           { p.member = m }
func (*puppet) Follow(*Member)            {}
func (*puppet) Unsteady()                 {}
func (p *puppet) Doom()                   { p.doomed = true }

func (p *puppet) HandOver(to *Host) {
	p.host = to
	p.script.Note(p.name + ">" + to.name())
}

func (p *puppet) Despawn() {
	p.script.Note("-" + p.name)
	delete(p.script.live, p.name)
	p.member.Untie()
	p.script.set.Despawned(p.member)
}
