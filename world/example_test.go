package world_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/world"
)

const cellar = `<map orientation="orthogonal" width="2" height="1" tilewidth="32" tileheight="32">
 <tileset firstgid="1" tilewidth="32" tileheight="32">
  <tile id="0" type="Fence">
   <properties><property name="solid" type="bool" value="true"/></properties>
   <objectgroup><object id="1" y="24" width="32" height="8"/></objectgroup>
  </tile>
 </tileset>
 <layer name="walls" width="2" height="1"><data encoding="csv">0,1</data></layer>
</map>`

func ExampleChunk_Layer() {
	ctx := context.Background()
	pipe, err := greenroom.New(greenroom.Config{Source: fstest.MapFS{"cellar.tmx": {Data: []byte(cellar)}}})
	if err != nil {
		log.Fatal(err)
	}
	defer pipe.Close(ctx)
	loaded, err := greenroom.Load[world.Chunk](ctx, pipe, "cellar.tmx")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer loaded.Release()
	chunk := loaded.Value()

	walls := chunk.Layer("walls")
	tile := walls.Tile(walls.CellAt(world.Vec{X: 40, Y: 8})).Tile()
	fmt.Println(tile.Class, tile.Properties.Bool("solid", false), tile.Collision[0].Bounds())
	// Output: Fence true {{0 24 0} {32 32 0}}
}
