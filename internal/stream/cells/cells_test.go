package cells

import (
	"reflect"
	"testing"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/level/solids"
	"github.com/greenroom/greenroom/internal/stream/chunks"
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/testkit/testrow"
	"github.com/greenroom/greenroom/world"
)

// floor is a room in which each chunk has one layer, of cells 5 wide. So a page is 160 wide, and "b" is on two.
type floor struct {
	*testrow.Room
	loader chunks.Loader
	loaded Maps
}

func (f *floor) Load(version *asset.Version, id asset.ID, priority int, urgent bool, done func(*asset.Loaded, error)) chunks.Ticket {
	return f.Room.Load(version, id, priority, urgent, func(loaded *asset.Loaded, err error) {
		switch id.Type {
		case reflect.TypeFor[levelindex.Layout]():
			layer := world.Layer{Kind: world.LayerTiles, Path: "Ground", Grid: world.Grid{CellSize: world.Vec{X: 5, Y: 5}}}
			loaded.Value = new(levelindex.NewLayout(&world.Chunk{Layers: []world.Layer{layer}}))
		case reflect.TypeFor[solids.Chunk]():
			loaded.Value = &solids.Chunk{}
		}
		done(loaded, err)
	})
}

func newFloor(t *testing.T) *floor {
	f := &floor{Room: testrow.NewRoom(t, "", "", ""), loaded: Maps{}}
	f.loader = chunks.Loader{Room: f, Notices: &f.Notices, Alarms: &f.Alarms, Derived: []reflect.Type{reflect.TypeFor[solids.Chunk]()}}
	f.loader.Init()
	return f
}

func (f *floor) join(name rune) *Chunk {
	atlas, data, chunk := f.Level.Atlas(), &chunks.Chunk{}, &Chunk{}
	data.Init(&f.loader, func() {})
	data.Describe(atlas.Index.Chunk(int(name-'a')), atlas.Map(0))
	data.Fetch(0)
	f.Deliver(string(name))
	chunk.List(data, true)
	f.loaded.Join(chunk)
	return chunk
}

func ground(c *Chunk) *world.Layer { return &c.content.Layout.Chunk.Layers[0] }

// look notes the cell in a column, as each of some chunks has it.
func (f *floor) look(x int, in ...*Chunk) {
	for _, chunk := range in {
		if cell, set := chunk.Edits(ground(chunk)).Cell(x, 0); set {
			f.Note(chunk.content.Info.Name, "has", uint32(cell))
		}
	}
}

func TestAChunkHasThePagesThatItCovers(t *testing.T) {
	f := newFloor(t)
	for _, name := range "abc" {
		chunk := f.join(name)
		f.Note(chunk.Pages, len(chunk.IDs), chunk.Covers(ground(chunk), world.PlacedCell{X: 30}))
	}
	f.Saw("[{0 0}] 1 false; [{0 0} {1 0}] 2 true; [{1 0}] 1 false")
}

func TestACellIsSetInTheLoadedChunksThatCoverIt(t *testing.T) {
	f := newFloor(t)
	a, b, c := f.join('a'), f.join('b'), f.join('c')
	f.loaded["row"].Set("0/Ground", world.PlacedCell{X: 35, Cell: 7})
	f.loaded["row"].Set("0/Roof", world.PlacedCell{X: 35, Cell: 8})
	f.look(35, a, b, c)
	f.Saw("b has 7")

	f.loaded.Leave(b)
	f.loaded["row"].Set("0/Ground", world.PlacedCell{X: 35, Cell: 9})
	f.look(35, b)
	f.Saw("b has 7")

	f.loaded.Leave(a)
	f.Note(len(f.loaded))
	f.loaded.Leave(c)
	f.Note(len(f.loaded))
	f.Saw("1; 0")
}

func TestAChunkReadsTheSlotsOfItsOwnLayers(t *testing.T) {
	f := newFloor(t)
	b := f.join('b')
	saved, err := solids.With("", world.PlacedCell{X: 35, Cell: 7})
	f.Note(err, b.Load(solids.PageOf(35, 0), SlotOf(ground(b)), saved))
	f.look(35, b)
	f.Saw("<nil> <nil>; b has 7")

	f.Note(b.Load(solids.Page{}, "0/Roof", "rubbish"))
	f.Note(b.Load(solids.Page{}, "0/Ground", "rubbish"))
	f.Saw("<nil>; it is not a list of positions and cells")
}
