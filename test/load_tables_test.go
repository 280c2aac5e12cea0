package test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/internal/testkit/testsource"
	"github.com/greenroom/greenroom/loader"
	"github.com/greenroom/greenroom/pool"
)

type speciesSpec struct {
	Health int     `json:"health"`
	Speed  float64 `json:"speed"`
}

type creature struct {
	spec *speciesSpec
}

// A decoder of the game's reads its table on the spot, and the built-in one shares it.
func TestEditingARowReloadsOnlyItsPool(t *testing.T) {
	own := loader.NewDecoder(loader.DecoderConfig[speciesSpec]{Decode: func(file *loader.File) (*speciesSpec, error) {
		spec := new(speciesSpec)
		return spec, file.Unmarshal(spec)
	}})
	for name, decoders := range map[string][]loader.Decoder{"built in": nil, "own decoder": {own}} {
		t.Run(name, func(t *testing.T) {
			source := testsource.New(map[string]string{
				"monsters.csv": "name,health\nMaggot,10\nWolf,30", "elder.yaml": "extends: monsters.csv//Wolf\nspeed: 2", "king.json": `{"extends": "elder.yaml"}`,
			})
			rig.Run(t, greenroom.Config{Source: source, Decoders: decoders}, func(t *testing.T, pipe *greenroom.Pipeline) {
				editRows(t, pipe, source)
			})
		})
	}
}

func editRows(t *testing.T, pipe *greenroom.Pipeline, source *testsource.Source) {
	monsters := rig.Must(greenroom.Register(pipe, "{monsters.csv//*,*.yaml,*.json}", pool.Hooks[speciesSpec, creature]{
		New: func(spec *speciesSpec) (*creature, error) { return &creature{spec}, nil },
	}))
	last := map[string]*speciesSpec{}
	// expect lists each pool's values, with a star if its asset is a new one.
	expect := func(want string) {
		t.Helper()
		synctest.Wait()
		var got []string
		for _, location := range []string{"monsters.csv//Maggot", "monsters.csv//Wolf", "elder.yaml", "king.json"} {
			lease := rig.Must(monsters.Pool(location).Get(t.Context()))
			spec := lease.Value().spec
			got = append(got, fmt.Sprint(spec.Health, "/", spec.Speed, map[bool]string{true: "*"}[spec != last[location]]))
			last[location] = spec
			rig.Is(t, lease.Release(), nil)
		}
		rig.Equal(t, "pools", strings.Join(got, " "), want)
	}
	edit := func(path, text string, want error) {
		t.Helper()
		source.Set(path, text)
		rig.Is(t, pipe.Reload(t.Context(), path), want)
	}
	expect("10/0* 30/0* 30/2* 30/2*")
	edit("monsters.csv", "name,health\nMaggot,11\nWolf,30", nil)
	expect("11/0* 30/0 30/2 30/2")
	edit("monsters.csv", "Monsters\nName;# why;Speed;Health\nBat;;3;1\nWolf;too easy;;30\nMaggot;;;11", nil)
	expect("11/0 30/0 30/2 30/2")
	edit("monsters.csv", "name,health\nMaggot,11\nWolf,40", nil)
	expect("11/0 40/0* 40/2* 40/2*")
	edit("elder.yaml", "extends: monsters.csv//Maggot\nspeed: 3", nil)
	expect("11/0 40/0 11/3* 11/3*")
	edit("monsters.csv", "name,health\nMaggot,lots\nWolf,50", loader.ErrMalformed)
	expect("11/0 50/0* 11/3 11/3")
	edit("monsters.csv", "name,health\n\"Maggot,12\nWolf,60", loader.ErrMalformed)
	expect("11/0 50/0 11/3 11/3")
	edit("monsters.csv", "name,health\nMaggot,12\nWolf,50", nil)
	expect("12/0* 50/0 12/3* 12/3*")
	edit("elder.yaml", "extends: king.json", loader.ErrCycle)
	expect("12/0 50/0 12/3 12/3")
	edit("king.json", `{"health": 99}`, nil)
	expect("12/0 50/0 99/0* 99/0*")
}

func TestRowsShareOneCopyOfTheirTable(t *testing.T) {
	const rows = 20
	table := func(edited int) (text string) {
		for index := range rows {
			text += fmt.Sprintf("m%d,%d\n", index, min(index, edited))
		}
		return "name,health\n" + text
	}
	source := testsource.New(map[string]string{"t.csv": table(0)})
	rig.Run(t, greenroom.Config{Source: source}, func(t *testing.T, pipe *greenroom.Pipeline) {
		room := rig.Room(t, pipe, greenroom.RoomConfig{})
		var tickets []*greenroom.Ticket[speciesSpec]
		for index := range rows {
			tickets = append(tickets, greenroom.Request(room, fmt.Sprint("t.csv//m", index), greenroom.RequestConfig[speciesSpec]{}))
		}
		whole := rig.Must(greenroom.Load[[]speciesSpec](t.Context(), pipe, "t.csv"))
		rig.Equal(t, "rows", len(*whole.Value()), rows)
		whole.Release()
		_, err := greenroom.Load[speciesSpec](t.Context(), pipe, "t.csv//none")
		rig.Is(t, err, fs.ErrNotExist)
		rig.Tick(room)
		rig.Equal(t, "reads", source.Reads("t.csv"), 1)

		// Each edit leaves one more row as it is for good.
		for edited := 1; edited < rows; edited++ {
			source.Set("t.csv", table(edited))
			rig.Is(t, pipe.Reload(t.Context(), "t.csv"), nil)
			rig.Until(t, func() bool { return tickets[rows-1].Value().Health == edited }, room)
		}
		for index, ticket := range tickets {
			rig.Equal(t, "health", ticket.Value().Health, index)
		}
		synctest.Wait()
		loads := rig.Must(pipe.Snapshot(t.Context())).Loads
		rig.Equal(t, "the rows, their table and the list", loads.ReferencedAssets+loads.CachedAssets, rows+2)
	})
}
