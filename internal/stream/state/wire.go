package state

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/greenroom/greenroom/world"
)

// A record is a run of msgpack values, which docs/stores.md describes. The first says which parts
// follow. It is written value by value because reflection is several times too slow for a million.
const (
	hasObject = 1 << iota
	hasPrefab
	hasGroup
	hasAnchor
	hasSlots
	hasTimers
	hasPlace
	allParts = 1<<iota - 1
)

func (c Content) parts() (parts uint) {
	for bit, present := range [...]bool{
		c.Kind == Designed, c.Prefab != "", c.Group != "", c.Anchor != nil, len(c.Slots) > 0,
		c.Returns != 0 || c.Expires != 0, c.Flags.Has(Moved),
	} {
		if present {
			parts |= 1 << bit
		}
	}
	return parts
}

// Append encodes a record. Its timers are written as counted from epoch.
func Append(out []byte, c Content, epoch time.Duration) []byte {
	parts := c.parts()
	out = msgp.AppendUint(out, parts)
	out = msgp.AppendUint8(out, uint8(c.Kind))
	out = msgp.AppendUint16(out, uint16(c.Flags&lastingFlags))
	out = msgp.AppendUint64(out, c.Order)
	out = msgp.AppendString(out, c.ID)
	out = msgp.AppendString(out, c.Class)
	out = msgp.AppendString(out, c.Chunk)
	out = appendSite(out, c.Home, "")
	if parts&hasObject != 0 {
		out = appendUnless(out, c.Object.File, c.Home.Map)
		out = msgp.AppendString(out, c.Object.Editor)
		out = msgp.AppendInt(out, c.Object.Ordinal)
		out = msgp.AppendInt32(out, c.Index)
		out = msgp.AppendUint32(out, c.Mark)
	}
	if parts&hasPrefab != 0 {
		out = msgp.AppendString(out, c.Prefab)
	}
	if parts&hasGroup != 0 {
		out = msgp.AppendString(out, c.Group)
	}
	if parts&hasAnchor != 0 {
		out = appendSite(out, *c.Anchor, c.Home.Map)
	}
	if parts&hasSlots != 0 {
		out = msgp.AppendMapHeader(out, uint32(len(c.Slots)))
		for _, slot := range c.Slots {
			out = msgp.AppendString(out, slot.Name)
			out = append(msgp.AppendBytesHeader(out, uint32(len(slot.Value))), slot.Value...)
		}
	}
	if parts&hasTimers != 0 {
		out = msgp.AppendInt64(out, int64(Rebase(c.Returns, -epoch)))
		out = msgp.AppendInt64(out, int64(Rebase(c.Expires, -epoch)))
	}
	if parts&hasPlace != 0 {
		out = appendSite(out, c.OwnSite(), c.Home.Map)
	}
	return out
}

// Rebase shifts a timer that is set. One that is overdue stays so, and never becomes unset.
func Rebase(timer, by time.Duration) time.Duration {
	switch {
	case timer == 0:
		return 0
	case by > 0 && timer > math.MaxInt64-by:
		return math.MaxInt64
	case timer+by <= 0:
		return -1
	}
	return timer + by
}

// appendUnless writes nil in place of a text that the reader knows already.
func appendUnless(out []byte, text, known string) []byte {
	if text == known {
		return msgp.AppendNil(out)
	}
	return msgp.AppendString(out, text)
}

func appendSite(out []byte, site Site, knownMap string) []byte {
	out = appendUnless(out, site.Map, knownMap)
	out = msgp.AppendInt32(out, site.Floor)
	out = msgp.AppendBool(out, site.YUp)
	out = msgp.AppendFloat(out, site.Position.X)
	out = msgp.AppendFloat(out, site.Position.Y)
	return msgp.AppendFloat(out, site.Position.Z)
}

// Reader decodes one record after another. Restoring many takes as long as getting the memory for them,
// so their texts are copied into blocks, and one that the last record had too is not copied again.
type Reader struct {
	rest []byte
	err  error

	block strings.Builder
	// last has the first texts of the last record, and count is how many this one has had.
	last  [12]string
	count int
}

// NewReader takes data, which must not change while the reader is in use.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// More reports that there is another record to read.
func (r *Reader) More() bool { return len(r.rest) > 0 && r.err == nil }

// Read decodes a record into data, which must be zero, and returns its position. Timers count from epoch.
func (r *Reader) Read(data *Data, epoch time.Duration) (position world.Vec, err error) {
	r.count = 0
	parts := read(r, msgp.ReadUintBytes)
	data.Kind = Kind(read(r, msgp.ReadUint8Bytes))
	data.Flags = Flags(read(r, msgp.ReadUint16Bytes)) &^ unused
	data.Order = read(r, msgp.ReadUint64Bytes)
	data.ID = r.string()
	data.Class = r.string()
	data.Chunk = r.string()
	data.Home = r.site("")
	if parts&hasObject != 0 {
		data.Object.File = r.stringOr(data.Home.Map)
		data.Object.Editor = r.string()
		data.Object.Ordinal = read(r, msgp.ReadIntBytes)
		data.Index = read(r, msgp.ReadInt32Bytes)
		data.Mark = read(r, msgp.ReadUint32Bytes)
	}
	if parts&hasPrefab != 0 {
		data.Prefab = r.string()
	}
	if parts&hasGroup != 0 {
		data.Group = r.string()
	}
	if parts&hasAnchor != 0 {
		data.Anchor = new(r.site(data.Home.Map))
	}
	if parts&hasSlots != 0 {
		data.Slots = r.slots()
	}
	if parts&hasTimers != 0 {
		data.Returns = Rebase(time.Duration(read(r, msgp.ReadInt64Bytes)), epoch)
		data.Expires = Rebase(time.Duration(read(r, msgp.ReadInt64Bytes)), epoch)
	}
	place := data.Home
	if parts&hasPlace != 0 {
		place = r.site(data.Home.Map)
	}
	data.Storey = place.Storey
	if parts > allParts || data.Kind > Event || data.Flags > lastingFlags || data.Index < 0 || data.ID == "" {
		r.fail(fmt.Errorf("the record %.80q is of no known form", data.ID))
	}
	return place.Position, r.err
}

func (r *Reader) fail(err error) { r.err = cmp.Or(r.err, err) }

func read[T any](r *Reader, decode func([]byte) (T, []byte, error)) T {
	value, rest, err := decode(r.rest)
	if err != nil {
		r.fail(err)
		rest = nil
	}
	r.rest = rest
	return value
}

func (r *Reader) text(bytes []byte) string {
	const blockSize = 32 << 10
	last := &r.last[min(r.count, len(r.last)-1)]
	r.count++
	if *last == string(bytes) {
		return *last
	}
	if r.block.Cap()-r.block.Len() < len(bytes) {
		r.block.Reset()
		r.block.Grow(len(bytes) + min(len(r.rest), blockSize))
	}
	r.block.Write(bytes)
	*last = r.block.String()[r.block.Len()-len(bytes):]
	return *last
}

func (r *Reader) string() string { return r.text(read(r, msgp.ReadStringZC)) }

func (r *Reader) stringOr(known string) string {
	if msgp.IsNil(r.rest) {
		r.rest = r.rest[1:]
		return known
	}
	return r.string()
}

func (r *Reader) site(knownMap string) (site Site) {
	site.Map = r.stringOr(knownMap)
	site.Floor = read(r, msgp.ReadInt32Bytes)
	site.YUp = read(r, msgp.ReadBoolBytes)
	site.Position.X = read(r, msgp.ReadFloat64Bytes)
	site.Position.Y = read(r, msgp.ReadFloat64Bytes)
	site.Position.Z = read(r, msgp.ReadFloat64Bytes)
	if !Finite(site.Position) {
		r.fail(errors.New("a position is not finite"))
	}
	return site
}

func (r *Reader) slots() []Slot {
	const leastBytes = 4
	count := int(read(r, msgp.ReadMapHeaderBytes))
	if count > len(r.rest)/leastBytes {
		r.fail(msgp.ErrShortBytes)
		return nil
	}
	slots := make([]Slot, count)
	for at := range slots {
		slots[at].Name = r.string()
		slots[at].Value = r.text(read(r, msgp.ReadBytesZC))
		if at > 0 && slots[at].Name <= slots[at-1].Name {
			r.fail(errors.New("the slots are out of order"))
		}
	}
	return slots
}

// Finite reports that no coordinate is infinite or not a number.
func Finite(position world.Vec) bool { return !math.IsNaN(0*position.X + 0*position.Y + 0*position.Z) }
