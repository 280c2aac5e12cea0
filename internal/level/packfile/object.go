package packfile

import "github.com/greenroom/greenroom/world"

// The decoders here and in the neighbouring files read the fields in the order in which their
// struct literals list them, which is the order in which Go evaluates the calls.

func (e *encoder) floats(values ...float64) { encodeList(e, values, (*encoder).float) }

func (e *encoder) vec(v world.Vec) { e.floats(v.X, v.Y, v.Z) }

func (d *decoder) vec() world.Vec {
	d.record(3)
	return world.Vec{X: d.float(), Y: d.float(), Z: d.float()}
}

func (e *encoder) box(box world.Box) {
	e.array(2)
	e.vec(box.Min)
	e.vec(box.Max)
}

func (d *decoder) box() world.Box {
	d.record(2)
	return world.Box{Min: d.vec(), Max: d.vec()}
}

func (e *encoder) transform(transform world.Transform) {
	e.array(3)
	e.vec(transform.Position)
	e.floats(transform.Rotation.X, transform.Rotation.Y, transform.Rotation.Z, transform.Rotation.W)
	e.vec(transform.Scale)
}

func (d *decoder) transform() world.Transform {
	d.record(3)
	position := d.vec()
	d.record(4)
	return world.Transform{
		Position: position,
		Rotation: world.Quat{X: d.float(), Y: d.float(), Z: d.float(), W: d.float()},
		Scale:    d.vec(),
	}
}

func (e *encoder) shape(shape world.Shape) {
	e.array(3)
	e.int(int(shape.Kind))
	e.box(shape.Bounds)
	encodeList(e, shape.Points, (*encoder).vec)
}

func (d *decoder) shape() world.Shape {
	d.record(3)
	return world.Shape{
		Kind:   world.ShapeKind(d.below(int(world.ShapePolyline)+1, "shape kind")),
		Bounds: d.box(),
		Points: decodeList(d, (*decoder).vec),
	}
}

func (e *encoder) objectID(id world.ObjectID) {
	if id == (world.ObjectID{}) {
		e.null()
		return
	}
	e.array(3)
	e.name(id.File)
	e.name(id.Editor)
	e.int(id.Ordinal)
}

func (d *decoder) objectID() world.ObjectID {
	if d.null() {
		return world.ObjectID{}
	}
	d.record(3)
	return world.ObjectID{File: d.name(), Editor: d.name(), Ordinal: d.int()}
}

func (e *encoder) tileRef(tile world.TileRef) {
	if tile == (world.TileRef{}) {
		e.null()
		return
	}
	e.array(3)
	e.tileset(tile.Tileset)
	e.int(tile.ID)
	e.int(int(tile.Flips))
}

func (d *decoder) tileRef() world.TileRef {
	if d.null() {
		return world.TileRef{}
	}
	d.record(3)
	return world.TileRef{Tileset: d.tileset(), ID: d.int(), Flips: world.Flips(d.below(1<<32, "flips"))}
}

const objectFields = 15

func (e *encoder) object(object world.Object) {
	e.array(objectFields)
	e.objectID(object.ID)
	e.name(object.Class)
	e.name(object.Name)
	e.name(object.Layer)
	e.transform(object.Transform)
	e.shape(object.Shape)
	e.properties(object.Properties)
	e.int(object.Floor)
	e.objectID(object.Parent)
	encodeList(e, object.References, (*encoder).objectID)
	e.name(object.Group)
	e.bool(object.Deferred)
	e.bool(object.Hidden)
	e.tileRef(object.Tile)
	e.name(object.Text)
}

// leastObjectBytes is below what any object takes in an entry.
const leastObjectBytes = 32

// objects allocates a chunk's list at once, since one that grew would keep spare room for as long as
// the chunk is loaded.
func (d *decoder) objects() []world.Object {
	return decodeTrusting(d, len(d.rest)/leastObjectBytes, (*decoder).object)
}

func (d *decoder) object() world.Object {
	d.record(objectFields)
	return world.Object{
		ID:         d.objectID(),
		Class:      d.name(),
		Name:       d.name(),
		Layer:      d.name(),
		Transform:  d.transform(),
		Shape:      d.shape(),
		Properties: d.properties(),
		Floor:      d.int(),
		Parent:     d.objectID(),
		References: decodeList(d, (*decoder).objectID),
		Group:      d.name(),
		Deferred:   d.bool(),
		Hidden:     d.bool(),
		Tile:       d.tileRef(),
		Text:       d.name(),
	}
}
