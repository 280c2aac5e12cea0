package delta

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/greenroom/greenroom/internal/level/packfile"
)

type entry struct {
	name    string
	content []byte
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func randomEntry(random *rand.Rand, maxSize int) entry {
	content := make([]byte, random.IntN(maxSize))
	for i := range content {
		content[i] = byte(random.Uint32())
	}
	return entry{fmt.Sprintf("maps/région/%x.chunk", random.Uint64()), content}
}

func randomEntries(random *rand.Rand, count, maxSize int) (entries []entry) {
	for range count {
		entries = append(entries, randomEntry(random, maxSize))
	}
	return entries
}

func packOf(t *testing.T, entries []entry) []byte {
	var data bytes.Buffer
	writer := packfile.NewWriter(&data, "")
	for _, e := range entries {
		must(t, writer.Add(e.name, "", bytes.NewReader(e.content)))
	}
	must(t, writer.Close())
	return data.Bytes()
}

func baseOf(t *testing.T, data []byte) *Base {
	base, err := NewBase(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	return base
}

func blocksOf(t *testing.T, data []byte) []byte {
	blocks, err := Blocks(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	return blocks
}

// assemble fails unless the result is next, byte for byte.
func assemble(t *testing.T, old, next, blocks []byte, have int) Cost {
	t.Helper()
	source := &countingSource{Source: localSource{bytes.NewReader(next), blocks}}
	plan, err := NewPlan(t.Context(), source, int64(len(next)), int64(have), baseOf(t, old))
	must(t, err)
	output := bytes.NewBuffer(slices.Clone(next[:have]))
	must(t, plan.Assemble(t.Context(), output, bytes.NewReader(next[:have])))
	if !bytes.Equal(output.Bytes(), next) {
		t.Fatalf("resumed at byte %d, the pack is assembled wrongly", have)
	}
	return source.Cost
}

func TestAnyEditIsAssembledFromAnyByte(t *testing.T) {
	t.Parallel()
	seeds := uint64(40)
	if testing.Short() {
		seeds = 3
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		count, maxSize := []int{1, 30, 800}[seed%3], []int{40_000, 20_000, 200}[seed%3]
		entries := randomEntries(random, count, maxSize)
		old := packOf(t, entries)
		for range 1 + random.IntN(12) {
			fresh, at := randomEntry(random, maxSize), random.IntN(len(entries))
			switch random.IntN(4) {
			case 0:
				entries = slices.Insert(entries, at, fresh)
			case 1:
				entries = append(slices.Delete(entries, at, at+1), entry{name: fresh.name})
			case 2:
				entries[at].name = fresh.name
			default:
				entries[at].content = fresh.content
			}
		}
		next := packOf(t, entries)
		cost := assemble(t, old, next, blocksOf(t, next), 0)
		if estimate, err := Estimate(t.Context(), baseOf(t, old), baseOf(t, next)); Worthwhile(int64(len(next))) && estimate != cost || err != nil {
			t.Errorf("seed %d cost %+v, but the estimate is %+v, %v", seed, cost, estimate, err)
		}
		assemble(t, old, next, blocksOf(t, next), random.IntN(len(next)+1))
	}
}

func TestALargeIndexIsFetchedByBlocks(t *testing.T) {
	if testing.Short() {
		t.Skip("a large case")
	}
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0))
	entries := randomEntries(random, 10_000, 1000)
	old := packOf(t, entries)
	next := packOf(t, slices.Insert(entries, 100, randomEntries(random, 10, 1000)...))
	blocks := blocksOf(t, next)
	if cost := assemble(t, old, next, blocks, 0); cost.Bytes > int64(len(next))/100 || cost.Requests > 5 {
		t.Errorf("%+v of %d bytes", cost, len(next))
	}
	// A wrong list costs the whole index, and no more.
	swapped := slices.Concat(blocks[:120], blocks[132:144], blocks[120:132], blocks[144:])
	for _, list := range [][]byte{nil, blocks[:len(blocks)-5], blocksOf(t, old), swapped} {
		if cost := assemble(t, old, next, list, 0); cost.Bytes > int64(len(next))/8 {
			t.Errorf("%+v of %d bytes", cost, len(next))
		}
	}
}

func TestADamagedEntryOfTheBaseIsFetched(t *testing.T) {
	entries := randomEntries(rand.New(rand.NewPCG(2, 0)), 20, 50_000)
	good := packOf(t, entries)
	damaged := slices.Clone(good)
	damaged[bytes.Index(good, entries[7].content)]++
	if cost := assemble(t, damaged, good, nil, 0); cost.Bytes > int64(len(entries[7].content))+4000 {
		t.Errorf("%+v for an entry of %d bytes", cost, len(entries[7].content))
	}
}

func TestAZipThatAnotherProgramArrangedIsFetchedWhole(t *testing.T) {
	baked := packOf(t, randomEntries(rand.New(rand.NewPCG(3, 0)), 5, 50_000))
	reader, err := zip.NewReader(bytes.NewReader(baked), int64(len(baked)))
	must(t, err)
	var rezipped bytes.Buffer
	writer := zip.NewWriter(&rezipped)
	for _, file := range reader.File {
		file.Extra = []byte{0x99, 0x99, 0, 0}
		must(t, writer.Copy(file))
	}
	must(t, writer.Close())
	for _, next := range [][]byte{rezipped.Bytes(), make([]byte, 1000), baked[len(baked)-200:]} {
		_, err := NewPlan(t.Context(), localSource{pack: bytes.NewReader(next)}, int64(len(next)), 0, baseOf(t, baked))
		if !errors.Is(err, ErrLayout) || errors.Is(err, packfile.ErrCorrupt) {
			t.Errorf("got %v", err)
		}
	}
}

func TestTheIndexIsFoundPastFourGiB(t *testing.T) {
	const start, name = 5 << 30, ".greenroom/index"
	var end bytes.Buffer
	writer := zip.NewWriter(&end)
	writer.SetOffset(start)
	index, err := writer.CreateHeader(&zip.FileHeader{Name: name})
	must(t, err)
	_, err = io.WriteString(index, "index")
	must(t, errors.Join(err, writer.Close()))
	place, err := packfile.LocateIndex(end.Bytes()[max(0, end.Len()-packfile.TailBytes):], start+int64(end.Len()))
	if err != nil || place.Offset != start+30+int64(len(name)) || place.Size != 5 || !place.Holds([]byte("index")) {
		t.Errorf("got %+v, %v", place, err)
	}
}

// Publishers and servers of different releases must cut an index at the same places.
func TestBlocksEndWhereTheFormatSays(t *testing.T) {
	var index []byte
	for i := range 2000 {
		digest := sha256.Sum256([]byte{byte(i >> 8), byte(i)})
		index = append(index, digest[:]...)
	}
	var sizes []int
	for _, run := range split(index) {
		sizes = append(sizes, len(run))
	}
	if want := []int{6124, 10550, 5218, 12454, 2648, 8985, 1975, 6212, 7016, 2186, 632}; !slices.Equal(sizes, want) {
		t.Errorf("got %v, want %v", sizes, want)
	}
}

func TestMerge(t *testing.T) {
	const far = 100_000
	spans := []Span{{0, 10}, {20, 30}, {far, far + 10}, {3 * far, 3*far + 10}}
	for _, test := range []struct {
		few   int
		spare int64
		want  []Span
	}{
		{9, 9 * far, []Span{{0, 30}, spans[2], spans[3]}},
		{1, far / 2, []Span{{0, 30}, spans[2], spans[3]}},
		{1, 2 * far, []Span{{0, far + 10}, spans[3]}},
		{1, 3 * far, []Span{{0, 3*far + 10}}},
	} {
		if got := merge(spans, test.few, test.spare); !slices.Equal(got, test.want) {
			t.Errorf("down to %d for %d bytes: %v, want %v", test.few, test.spare, got, test.want)
		}
	}
	var scattered []Span
	for i := range int64(1000) {
		scattered = append(scattered, Span{i * far, i*far + 1})
	}
	if got := len(merge(scattered, 5, 0)); got != maxSpans {
		t.Errorf("%d spans", got)
	}
}
