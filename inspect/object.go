package inspect

import (
	"net/http"
	"slices"

	"github.com/greenroom/greenroom/world"
)

// objectView is a level object as it was designed, and what has become of it.
type objectView struct {
	ID, Name, Class string
	Chunk, Map      string
	Layer, Shape    string
	Group, Text     string `json:",omitempty"`
	// At is in the world's coordinates, and InMap in the editor's.
	At, InMap  point
	Bounds     rectangle
	Floor      int
	Deferred   bool
	Properties []property
}

var shapeNames = map[world.ShapeKind]string{
	world.ShapePoint: "point", world.ShapeBox: "box", world.ShapeEllipse: "ellipse", world.ShapeCapsule: "capsule",
	world.ShapePolygon: "polygon", world.ShapePolyline: "polyline",
}

func (h *handler) object(asked *request) (any, error) {
	name, id := asked.text("chunk"), asked.text("id")
	var chunk loadedChunk
	if err := h.inStream(asked, func(s *stream) error { chunk = s.loaded(name); return nil }); err != nil {
		return nil, err
	}
	if chunk.content == nil {
		return nil, refusal(http.StatusNotFound, "the chunk %.200q is not loaded", name)
	}
	number := slices.IndexFunc(chunk.content.Objects, func(object world.Object) bool { return object.ID.String() == id })
	if number < 0 {
		return nil, refusal(http.StatusNotFound, "the chunk %.200q has no object %.200q", name, id)
	}
	return chunk.describe(&chunk.content.Objects[number]), nil
}

func (c loadedChunk) describe(object *world.Object) objectView {
	return objectView{
		ID: object.ID.String(), Name: object.Name, Class: object.Class, Chunk: c.info.Name, Map: c.index.Level.Maps[c.info.Map].Name,
		Layer: object.Layer, Shape: shapeNames[object.Shape.Kind], Group: object.Group, Text: object.Text,
		At: c.pointOf(object.Transform.Position), InMap: pointOf(c.index, object.Transform.Position), Bounds: c.boundsOf(object),
		Floor: object.Floor, Deferred: object.Deferred, Properties: propertiesOf(nil, "", object.Properties),
	}
}

// listedObject is a line of a chunk's list of objects.
type listedObject struct {
	ID, Name, Class string
	At              point
}

// list returns the first objects that match, and how many do.
func (c loadedChunk) list(match matcher, limit int) (listed []listedObject, found int) {
	for number := range c.content.Objects {
		object := &c.content.Objects[number]
		if !match.contains(object.Name, object.Class, "#"+object.ID.Editor) {
			continue
		}
		found++
		if len(listed) < limit {
			listed = append(listed, listedObject{object.ID.String(), object.Name, object.Class, c.pointOf(object.Transform.Position)})
		}
	}
	return listed, found
}
