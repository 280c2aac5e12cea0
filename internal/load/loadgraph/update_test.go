package loadgraph

import (
	"context"
	"crypto/sha256"
	"io/fs"
	"slices"
	"testing"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/world"
)

// packed is a source that checks itself and knows its digests.
type packed struct {
	*testsource.Source
	digests map[string]asset.Digest
	verdict error
}

func pack(pairs ...string) *packed {
	source := &packed{Source: files(pairs...), digests: map[string]asset.Digest{}}
	for pair := range slices.Chunk(pairs, 2) {
		source.digests[pair[0]] = sha256.Sum256([]byte(pair[1]))
	}
	return source
}

func (p *packed) Check(context.Context) error { return p.verdict }

func (p *packed) Digest(path string) (asset.Digest, bool) {
	digest, known := p.digests[path]
	return digest, known
}

func TestASwapDecodesOnlyWhatChangedAndItsDependents(t *testing.T) {
	before := []string{"top", "+same | +leaf", "leaf", "1", "same", "s", "patched", "<patch", "listing", "*maps", "maps/a", ""}
	after := append(slices.Clone(before), "leaf", "2", "patch", "p", "maps/b", "")
	for name, sources := range map[string][2]fs.FS{
		"folders":        {files(before...), files(after...)},
		"packs":          {pack(before...), pack(after...)},
		"folder to pack": {files(before...), pack(after...)},
		"pack to folder": {pack(before...), files(after...)},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, sources[0], 1, plenty)
			h.load("top")
			h.touch("patched")
			h.touch("listing")
			same := h.load("same").loaded
			h.decoded = nil
			h.expect(&h.swap(sources[1]).changed, "leaf listing patched top")
			h.expectText("top", "(s)(2)")
			h.expectText("patched", "<p>")
			h.expectText("listing", "a,b")
			h.expect(&h.decoded, "leaf top patched listing")
			if h.load("same").loaded != same {
				t.Error("an unchanged asset is not shared")
			}
			if source, ok := sources[1].(*packed); ok && name == "packs" && source.Reads("same") > 0 {
				t.Error("a file with a known digest was read")
			}
		})
	}
}

func TestAnOldVersionServesUntilItsLastHolderLeaves(t *testing.T) {
	first := files("a", "1", "late", "old")
	h := newHarness(t, first, 1, plenty)
	old := h.Current()
	old.Retain()
	h.touch("a")
	h.swap(files("a", "2", "late", "new"))
	late := requestFor[note]("late")
	late.Version = old
	h.acquire(late)
	old.Release()
	h.dispatch()
	if first.Releases() != 0 {
		t.Fatal("the source was released under a load")
	}
	h.expectText("late", "new")
	if late.note().text != "old" || late.note().disposed || first.Releases() != 1 {
		t.Errorf("got %+v, and %d releases", late.note(), first.Releases())
	}
	h.expect(&h.disposals, "a")
}

func TestWhatRefusesASwap(t *testing.T) {
	base := []string{"level", "near far", "near", "", "far", "", "held", "+part", "part", "", "other", "", "cached", "", "borrowed", ""}
	const gone = "gone"
	for name, test := range map[string]struct {
		edits  []string
		packed bool
		want   error
	}{
		"nothing changed":                {},
		"a chunk left with its entry":    {edits: []string{"level", "far", "near", gone}},
		"a part left with its mention":   {edits: []string{"held", "", "part", gone}},
		"a cached file left":             {edits: []string{"cached", gone}},
		"a removable file left":          {edits: []string{"borrowed", gone}},
		"a pack left a held file out":    {edits: []string{"other", gone}, packed: true},
		"a held file is missing":         {edits: []string{"other", gone}, want: fs.ErrNotExist},
		"a listed chunk is missing":      {edits: []string{"near", gone}, packed: true, want: fs.ErrNotExist},
		"a dependency is missing":        {edits: []string{"part", gone}, packed: true, want: fs.ErrNotExist},
		"a pack has nothing that's held": {edits: []string{"level", gone, "near", gone, "held", gone, "other", gone}, packed: true, want: fs.ErrNotExist},
		"a cached file is malformed":     {edits: []string{"cached", "!"}, want: asset.ErrMalformed},
		"a new chunk is malformed":       {edits: []string{"level", "near far new", "new", "!"}, want: asset.ErrMalformed},
		"a cycle appears":                {edits: []string{"part", "+held"}, want: asset.ErrCycle},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, files(base...), 2, plenty)
			borrowed := requestFor[note]("borrowed")
			borrowed.Removable = true
			for _, r := range []*request{requestFor[world.Level]("level"), requestFor[world.Chunk]("near"), requestFor[note]("held"), requestFor[note]("other"), borrowed} {
				h.acquire(r)
			}
			h.touch("cached")
			next := pack(append(slices.Clone(base), test.edits...)...)
			for edit := range slices.Chunk(test.edits, 2) {
				if edit[1] == gone {
					next.Remove(edit[0])
				}
			}
			var source fs.FS = next.Source
			if test.packed {
				source = next
			}
			h.expectError(h.swap(source).err, test.want)
			if refused := test.want != nil; (h.Current().Number == 1) != refused || (next.Releases() == 1) != refused {
				t.Errorf("version %d is current, and the source was released %d times", h.Current().Number, next.Releases())
			}
		})
	}
}

func TestAFailedCheckOrANewProblemRefusesASwap(t *testing.T) {
	h := newHarness(t, files("level", "!old"), 1, plenty)
	h.acquire(requestFor[world.Level]("level"))
	h.settle()
	corrupt := pack("level", "")
	corrupt.verdict = fs.ErrInvalid
	h.expectError(h.swap(corrupt).err, fs.ErrInvalid)
	h.expectError(h.Snapshot().LastRefusal.Err, fs.ErrInvalid)
	if err := h.swap(files("level", "!old !new")).err; err == nil || err.Error() != "level: new" {
		t.Errorf("got %v", err)
	}
	h.expectError(h.swap(files("level", "!old a", "a", "")).err, nil)
}

func TestASwapChecksWhatOnlyAnOlderVersionHolds(t *testing.T) {
	h := newHarness(t, files("a", "1"), 1, 0)
	h.load("a")
	h.expectError(h.swap(files("a", "2")).err, nil)
	h.expectError(h.swap(files("a", "!")).err, asset.ErrMalformed)
	h.expectError(h.swap(files()).err, nil)
}

func TestASwapCoversWhatTheGameLoadsMeanwhile(t *testing.T) {
	h := newHarness(t, files("a", "1", "meanwhile", "1"), 2, plenty)
	h.load("a")
	result := h.begin(Update{Source: files("a", "1", "meanwhile", "2")})
	h.dispatch()
	held := h.take(0)
	h.load("meanwhile")
	h.jobs = append(h.jobs, held)
	h.settle()
	h.expect(&result.changed, "meanwhile")
}

func TestAReloadLooksOnlyAtWhatItIsTold(t *testing.T) {
	source := files("top", "+dir/leaf", "dir/leaf", "1", "other", "1", "listing", "*dir")
	h := newHarness(t, source, 1, plenty)
	h.load("top")
	h.load("other")
	h.load("listing")
	source.Set("dir/leaf", "2")
	source.Set("other", "2")
	h.expect(&h.reload("dir/leaf").changed, "dir/leaf top")
	source.Set("dir/new", "")
	h.expect(&h.reload("dir/new").changed, "listing")
	source.Set("dir/leaf", "3")
	h.expect(&h.reload("dir").changed, "dir/leaf top")
	h.reload("unrelated")
	if h.Current().Number != 4 || h.Current().Lineage != 1 || source.Reads("other") != 1 {
		t.Errorf("version %d of lineage %d, after %d reads", h.Current().Number, h.Current().Lineage, source.Reads("other"))
	}
	h.expect(&h.reload(".").changed, "other")
	if source.Releases() != 0 {
		t.Error("a reload released its source")
	}
}

func TestABrokenFileKeepsItsLastGoodValueAndBlocksNoOther(t *testing.T) {
	source := files("top", "+a", "a", "1", "b", "1")
	h := newHarness(t, source, 1, 0)
	top, b := h.load("top"), h.load("b")
	source.Set("a", "2 +new")
	source.Set("new", "!")
	h.expectError(h.reload("a", "new").err, asset.ErrMalformed)
	source.Set("b", "2")
	result := h.reload("b")
	h.expectError(result.err, nil)
	h.expect(&result.changed, "b")
	h.Release(&b.Ticket)
	h.expectText("top", "(1)")
	if failures := h.Snapshot().Failures; !slices.ContainsFunc(failures, func(f FailureInfo) bool { return f.ID.Location == "a" && f.LastGood }) {
		t.Errorf("the snapshot has %v", failures)
	}
	source.Set("new", "n")
	h.expect(&h.reload("new").changed, "a new top")
	h.Release(&top.Ticket)
	h.expectText("top", "(2(n))")
	if count := h.Snapshot().FailureCount; count != 0 {
		t.Errorf("%d failures are left", count)
	}
}

func TestACycleIsMendedByAnEditToAnyOfItsFiles(t *testing.T) {
	source := files("a", "+b", "b", "+c", "c", "+a")
	h := newHarness(t, source, 1, plenty)
	h.expectError(h.load("a").err, asset.ErrCycle)
	source.Set("b", "end")
	h.reload("b")
	h.expectText("c", "((end))")
}

func TestAReloadForgetsFailuresAndKeepsTheEditsOfOneItSupersedes(t *testing.T) {
	source := files("a", "1", "parent", "+missing")
	h := newHarness(t, source, 1, plenty)
	h.load("a")
	h.expectError(h.load("parent").err, fs.ErrNotExist)
	source.Set("a", "2")
	first := h.begin(Update{Changed: []string{"a"}})
	source.Set("missing", "m")
	h.expect(&h.reload("missing").changed, "a missing parent")
	h.expectError(first.err, asset.ErrSuperseded)
	h.expectText("parent", "(m)")
}

func TestAnIdentifiedAssetKeepsItsValueAndLetsGoOfOldDependencies(t *testing.T) {
	h := newHarness(t, files("part", "+whole =same", "whole", "1"), 1, plenty)
	first := h.load("part").loaded
	h.expect(&h.swap(files("part", "+whole =same", "whole", "2")).changed, "whole")
	if h.load("part").loaded != first {
		t.Error("the value changed although its identity did not")
	}
	if h.cache.referencedAssets != 2 || h.cache.byID[first.Key.ID][0].dependencies[0].loaded.Value.(*note).text != "2" {
		t.Errorf("%d assets are in use, and the part must need only the new whole", h.cache.referencedAssets)
	}
	h.expect(&h.swap(files("part", "+whole =other", "whole", "2")).changed, "part")
}
