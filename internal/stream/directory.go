package stream

import (
	"hash/maphash"
	"slices"

	"github.com/greenroom/greenroom/world"
)

// directory leads from a level object's id to the loaded chunks that may have it. It keeps only a
// hash and a handle for each, since it has every loaded object.
type directory struct {
	// whole has one chunk for each file, which is a candidate for all of that file's objects and lists none
	// of them. Many files are a single chunk.
	whole map[string]int32
	seed  maphash.Seed
	first map[uint32]int32
	more  map[uint32][]int32
	// files has the file of each map's objects, which their entities' ids leave out.
	files map[string]mapFiles
}

// mapFiles are a map's latest file and the one before, since chunks of both are loaded while it is being renamed.
type mapFiles [2]string

func newDirectory() directory {
	return directory{
		whole: map[string]int32{}, seed: maphash.MakeSeed(), first: map[uint32]int32{}, more: map[uint32][]int32{}, files: map[string]mapFiles{},
	}
}

func (d *directory) hash(id world.ObjectID) uint32 {
	return uint32(maphash.String(d.seed, id.File)*31 + maphash.String(d.seed, id.Editor))
}

func (d *directory) add(chunk *Chunk, object *world.Object) {
	if chunk.plan.listed == 0 {
		if latest := d.files[chunk.place.ID][0]; latest != object.ID.File {
			d.files[chunk.place.ID] = mapFiles{object.ID.File, latest}
		}
		if d.whole[object.ID.File] == 0 {
			d.whole[object.ID.File] = chunk.entry.Handle
		}
	}
	if d.whole[object.ID.File] == chunk.entry.Handle {
		return
	}
	key := d.hash(object.ID)
	if d.first[key] == 0 {
		d.first[key] = chunk.entry.Handle
	} else {
		d.more[key] = append(d.more[key], chunk.entry.Handle)
	}
}

// remove must be given a chunk's objects from the last to the first.
func (d *directory) remove(chunk *Chunk, object *world.Object) {
	if d.whole[object.ID.File] == chunk.entry.Handle {
		if chunk.plan.listed == 0 {
			delete(d.whole, object.ID.File)
		}
		return
	}
	key := d.hash(object.ID)
	others := d.more[key]
	last := len(others) - 1
	if last < 0 {
		delete(d.first, key)
		return
	}
	if d.first[key] == chunk.entry.Handle {
		d.first[key] = others[last]
	} else if others[last] != chunk.entry.Handle {
		others[slices.Index(others, chunk.entry.Handle)] = others[last]
	}
	d.more[key] = others[:last]
	if last == 0 {
		delete(d.more, key)
	}
}

// each visits the candidates, each once.
func (d *directory) each(s *Stream, id world.ObjectID, visit func(*Chunk)) {
	whole := d.whole[id.File]
	if whole != 0 {
		visit(s.chunks.handles.At(int(whole)))
	}
	key := d.hash(id)
	first := d.first[key]
	if first != 0 && first != whole {
		visit(s.chunks.handles.At(int(first)))
	}
	others := d.more[key]
	for number, handle := range others {
		if handle != first && handle != whole && slices.Index(others, handle) == number {
			visit(s.chunks.handles.At(int(handle)))
		}
	}
}

// eachInMap is each for an id whose file may be missing, or one that its map had earlier.
func (d *directory) eachInMap(s *Stream, mapID string, id world.ObjectID, visit func(*Chunk)) {
	d.each(s, id, visit)
	for _, file := range d.files[mapID] {
		if file != id.File && file != "" {
			d.each(s, world.ObjectID{File: file, Editor: id.Editor, Ordinal: id.Ordinal}, visit)
		}
	}
}
