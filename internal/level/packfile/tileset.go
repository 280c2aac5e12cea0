package packfile

import "github.com/greenroom/greenroom/world"

// tilesetTable numbers the tilesets that an entry refers to, in the order of their first use.
type tilesetTable struct {
	list      []*world.Tileset
	positions map[*world.Tileset]int
}

func newTilesetTable() *tilesetTable { return &tilesetTable{positions: map[*world.Tileset]int{}} }

func (t *tilesetTable) position(tileset *world.Tileset) int {
	position, known := t.positions[tileset]
	if !known {
		position = len(t.list)
		t.positions[tileset] = position
		t.list = append(t.list, tileset)
	}
	return position
}

func (e *encoder) tileset(tileset *world.Tileset) {
	if tileset == nil {
		e.null()
		return
	}
	e.int(e.tilesets.position(tileset))
}

func (d *decoder) tileset() *world.Tileset {
	if d.null() {
		return nil
	}
	if d.withoutTilesets {
		d.int()
		return nil
	}
	if position := d.below(len(d.tilesets), "tileset"); d.err == nil {
		return d.tilesets[position]
	}
	return nil
}

func (e *encoder) tilesetBody(tileset *world.Tileset) {
	e.array(6)
	e.name(tileset.Name)
	e.name(tileset.Class)
	e.vec(tileset.TileSize)
	e.vec(tileset.Offset)
	e.properties(tileset.Properties)
	encodeList(e, tileset.Tiles, func(e *encoder, tile world.Tile) {
		e.array(5)
		e.int(tile.ID)
		e.name(tile.Class)
		e.vec(tile.Size)
		e.properties(tile.Properties)
		encodeList(e, tile.Collision, (*encoder).object)
	})
}

func (d *decoder) tilesetBody() world.Tileset {
	d.record(6)
	return world.Tileset{
		Name:       d.name(),
		Class:      d.name(),
		TileSize:   d.vec(),
		Offset:     d.vec(),
		Properties: d.properties(),
		Tiles: decodeList(d, func(d *decoder) world.Tile {
			d.record(5)
			return world.Tile{
				ID:         d.int(),
				Class:      d.name(),
				Size:       d.vec(),
				Properties: d.properties(),
				Collision:  decodeList(d, (*decoder).object),
			}
		}),
	}
}
