package greenroom_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/pool"
	"github.com/greenroom/greenroom/world"
)

// contentWithTypos has three, and each of its files is well formed.
var contentWithTypos = fstest.MapFS{
	"monsters.csv":     {Data: []byte("name,value\nMaggot,10\nScorpion,30")},
	"items/chest.yaml": {Data: []byte("name: Chest\nvaleu: 100")},
	"tonori.world":     {Data: []byte(`{"maps": [{"fileName": "Desert.tmx"}, {"fileName": "Desert Pit.tmx", "x": 128}]}`)},
	"Desert Pit.tmx":   {Data: []byte(`<map orientation="orthogonal" width="8" height="8" tilewidth="16" tileheight="16"/>`)},
	"Desert.tmx": {Data: []byte(`<map orientation="orthogonal" width="8" height="8" tilewidth="16" tileheight="16">
		<objectgroup>
			<object id="1" type="chest"/>
			<object id="2" type="spawn" name="Magot"/>
			<object id="3" type="warp"><properties><property name="to" value="Dessert Pit"/></properties></object>
		</objectgroup></map>`)},
}

// openLevel is what each match calls, too.
func openLevel(room *greenroom.Room, level string) (*greenroom.Stream, error) {
	return room.Stream(level, greenroom.StreamConfig{
		Prefabs: map[string]string{"chest": "items/chest.yaml"},
		Resolve: func(object *world.Object, spawn func(prefab string, count int)) {
			if object.Class == "spawn" {
				spawn("monsters.csv//"+object.Name, object.Properties.Int("count", 1))
			}
		},
	})
}

func ExamplePipeline_Check() {
	type Spec struct {
		Name  string `json:"name"`
		Value int    `json:"value"`
	}
	ctx := context.Background()
	pipe, err := greenroom.New(greenroom.Config{Source: contentWithTypos})
	if err != nil {
		log.Fatal(err)
	}
	defer pipe.Close(ctx)
	hooks := pool.Hooks[Spec, Spec]{New: func(spec *Spec) (*Spec, error) { return new(*spec), nil }}
	if _, err := greenroom.Register(pipe, "{items/*.yaml,monsters.csv//*}", hooks); err != nil {
		fmt.Println(err)
	}

	err = pipe.Check(ctx, greenroom.CheckConfig{
		Open:  openLevel,
		Inert: []string{"warp"},
		Object: func(object *world.Object, level *world.Level) error {
			to := object.Properties.Text("to", "")
			if object.Class == "warp" && !slices.ContainsFunc(level.Maps, func(m world.Map) bool { return m.Name == to }) {
				return fmt.Errorf("no map is called %q", to)
			}
			return nil
		},
	})
	fmt.Println(err)
	// Output:
	// Desert.tmx:4: object 2 ("Magot"): prefab monsters.csv//Magot: no row has "Magot" in the column "name"; did you mean "Maggot"?
	// Desert.tmx:5: object 3: no map is called "Dessert Pit"
	// items/chest.yaml:2: malformed: unknown field "valeu"; did you mean "value"?
}
