package rooms_test

import (
	"strings"
	"testing"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/pool"
)

// skirmish is the same load each time: two rooms that burst together, and a borrower outside them.
func (b *bench) skirmish() {
	first, few := b.stash(pool.StashConfig{Reserve: 4})
	second, many := b.stash(pool.StashConfig{})
	outside := b.get()
	for round := range 6 {
		small, large := b.take(few, 2+round), b.take(many, 60-round*10)
		rig.Tick(first, second)
		b.is(pool.ReleaseAll(append(small, large...)), nil)
		rig.Tick(first, second)
	}
	b.is(outside.Release(), nil)
}

func TestSuggestedManifestAvoidsTheMisses(t *testing.T) {
	t.Parallel()
	var manifest pool.Manifest
	withBullets(t, greenroom.Config{}, func(b *bench) {
		b.preload(pool.Config{Count: 1, Priority: 4, AutoExpand: true, Max: 500})
		b.register("unused").Preload(pool.Config{Count: 9})
		b.skirmish()
		rig.Equal(b.T, "the first run misses", b.snapshot().Misses > 50, true)
		manifest = rig.Must(b.pipe.SuggestManifest(b.Context()))
	})
	rig.Equal(t, "pools", len(manifest.Pools), 1)
	// The first round needs 4 + 60 + 1 at once; later ones add a few spares.
	count := manifest.Pools[0].Count
	rig.Equal(t, "the count is near the peak", count >= 65 && count <= 70, true)
	rig.Equal(t, "config", manifest.Pools[0], pool.Config{Location: "bullet", Count: count, Priority: 4, AutoExpand: true, Max: 500})

	for _, format := range []string{".yaml", ".json", ".msgpack"} {
		source := testsource.New(map[string]string{"preload" + format: string(rig.Must(manifest.Encode(format)))})
		withBullets(t, greenroom.Config{Source: source}, func(b *bench) {
			b.is(rig.Must(b.pipe.PreloadManifest(b.Context(), "preload"+format)).Wait(b.Context()), nil)
			b.skirmish()
			rig.Equal(b.T, "misses", b.snapshot().Misses, 0)
		})
	}
}

func TestBadManifestStartsNothing(t *testing.T) {
	t.Parallel()
	const good = "pools:\n  - {location: bullet, count: 2}\n"
	for text, want := range map[string]string{
		good + "  - {location: a, count: 3, max: 2}": `preload.yaml: malformed: pools[1] ("a"): the Count 3 is above the Max 2`,
		good + "  - {count: 3}":                      `pools[1] (""): not a location`,
		good + "  - {location: a, cuont: 3}":         `preload.yaml:3: `,
	} {
		withBullets(t, greenroom.Config{Source: testsource.New(map[string]string{"preload.yaml": text})}, func(b *bench) {
			_, err := b.pipe.PreloadManifest(b.Context(), "preload.yaml")
			if b.is(err, loader.ErrMalformed); !strings.Contains(err.Error(), want) {
				b.Errorf("got %q, want %q", err, want)
			}
			b.count("made", &b.made, 0)
		})
	}
}
