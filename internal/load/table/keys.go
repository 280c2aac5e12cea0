package table

import (
	"hash/maphash"
	"math/bits"
)

// keyIndex finds rows by key. It is a hash table of row numbers, because filling a Go map of strings
// takes a fifth of the time that a large table needs to load.
type keyIndex struct {
	seed maphash.Seed
	// slots hold a row's index plus one in their low bits, or 0. The high bits are from its key's hash,
	// which spares fetching the keys of most rows on the way. At most half of the slots are in use.
	slots []uint32
}

const rowMask = 2*MaxRows - 1

func newKeyIndex(rows int) keyIndex {
	return keyIndex{seed: maphash.MakeSeed(), slots: make([]uint32, 2<<bits.Len(uint(rows)))}
}

// lookUp returns the index of the row with a key, or -1. In that case it enters the key for the row
// adding, unless that is -1 too.
func (s *Sheet) lookUp(key string, adding int) int {
	hash := maphash.String(s.keys.seed, key)
	tag, mask := uint32(hash>>32)&^rowMask, uint64(len(s.keys.slots)-1)
	for place := hash; ; place++ {
		slot := &s.keys.slots[place&mask]
		if *slot == 0 {
			if adding >= 0 {
				*slot = tag | uint32(adding+1)
			}
			return -1
		}
		if index := int(*slot&rowMask) - 1; *slot&^rowMask == tag && s.Key(index) == key {
			return index
		}
	}
}

// Has reports whether a row has this key.
func (s *Sheet) Has(key string) bool { return len(s.rows) > 0 && s.lookUp(key, -1) >= 0 }
