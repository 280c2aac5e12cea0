package greenroom_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/loader"
)

type Weapon struct {
	Name   string `json:"name"`
	Damage int    `json:"damage"`
}

func ExampleLoad() {
	ctx := context.Background()
	pipe, err := greenroom.New(greenroom.Config{Source: fstest.MapFS{
		"sword.yaml": {Data: []byte("name: Sword\ndamage: 7\n")},
		"axe.yaml":   {Data: []byte("name: Axe\ndamge: 9\n")},
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer pipe.Close(ctx)

	sword, err := greenroom.Load[Weapon](ctx, pipe, "sword.yaml")
	if err != nil {
		log.Print(err)
		return
	}
	defer sword.Release()
	fmt.Println(sword.Value().Damage)

	_, err = greenroom.Load[Weapon](ctx, pipe, "axe.yaml")
	fmt.Println(errors.Is(err, loader.ErrMalformed), err)
	// Output:
	// 7
	// true axe.yaml:2: malformed: unknown field "damge"; did you mean "damage"?
}

func ExampleRequest() {
	ctx := context.Background()
	pipe, err := greenroom.New(greenroom.Config{Source: fstest.MapFS{"sword.json": {Data: []byte(`{"damage": 7}`)}}})
	if err != nil {
		log.Fatal(err)
	}
	defer pipe.Close(ctx)
	room := pipe.NewRoom(ctx, greenroom.RoomConfig{})
	defer room.Close()

	ticket := greenroom.Request(room, "sword.json", greenroom.RequestConfig[Weapon]{
		Priority: 1,
		OnResult: func(sword *Weapon, err error) { fmt.Println(sword, err) },
	})
	defer ticket.Release()
	for ticket.State() < greenroom.Ready {
		<-room.Wake() // A game would wait for its ticker.
		room.Tick(greenroom.Budget{})
	}
	// Output: &{ 7} <nil>
}

func ExampleLoad_dependencies() {
	type Knight struct {
		WeaponFile string  `json:"weapon"`
		Weapon     *Weapon `json:"-"`
	}
	knights := loader.NewDecoder(loader.DecoderConfig[Knight]{
		Decode: func(file *loader.File) (*Knight, error) {
			knight := &Knight{}
			if err := file.Unmarshal(knight); err != nil {
				return nil, err
			}
			weapon := loader.Need[Weapon](file, file.Resolve(knight.WeaponFile))
			file.Then(func() error {
				knight.Weapon = weapon.Value()
				return nil
			})
			return knight, nil
		},
	})

	ctx := context.Background()
	pipe, err := greenroom.New(greenroom.Config{Decoders: []loader.Decoder{knights}, Source: fstest.MapFS{
		"knights/red.yaml":   {Data: []byte("weapon: ../weapons/sword.yaml")},
		"weapons/sword.yaml": {Data: []byte("name: Sword")},
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer pipe.Close(ctx)
	red, err := greenroom.Load[Knight](ctx, pipe, "knights/red.yaml")
	if err != nil {
		log.Print(err)
		return
	}
	defer red.Release()
	fmt.Println(red.Value().Weapon.Name)
	// Output: Sword
}

func ExamplePipeline_Swap() {
	ctx := context.Background()
	content := func(sword string) fstest.MapFS { return fstest.MapFS{"sword.yaml": {Data: []byte(sword)}} }
	pipe, err := greenroom.New(greenroom.Config{Source: content("damage: 7")})
	if err != nil {
		log.Fatal(err)
	}
	defer pipe.Close(ctx)
	show := func() {
		if sword, err := greenroom.Load[Weapon](ctx, pipe, "sword.yaml"); err == nil {
			fmt.Println("version", pipe.Version().Number, "has damage", sword.Value().Damage)
			sword.Release()
		}
	}

	show()
	fmt.Println(pipe.Swap(ctx, content("damage: lots")))
	show()
	fmt.Println(pipe.Swap(ctx, content("damage: 9")))
	show()
	// Output:
	// version 1 has damage 7
	// sword.yaml:1: malformed: field "damage": string does not fit int
	// version 1 has damage 7
	// <nil>
	// version 2 has damage 9
}
