package greenroom_test

import (
	"io/fs"
	"testing"

	"github.com/greenroom/greenroom"
	"github.com/greenroom/greenroom/internal/testkit/memstore"
	"github.com/greenroom/greenroom/internal/testkit/rig"
	"github.com/greenroom/greenroom/pool"
	"github.com/greenroom/greenroom/store"
	"github.com/greenroom/greenroom/world"
)

// reads checks an error's whole text, as a person sees it, and the sentinel by which a program knows it.
func reads(t *testing.T, err, sentinel error, text string) {
	t.Helper()
	rig.Is(t, err, sentinel)
	rig.Equal(t, "the text", err.Error(), text)
}

// answer ticks until a request has called back, and returns its error.
func answer(room *greenroom.Room, ask func(done func(error))) (err error) {
	answered := false
	ask(func(result error) { err, answered = result, true })
	tickUntil(room, func() bool { return answered })
	return err
}

func second[T any](_ T, err error) error { return err }

func TestAStreamsErrorsDescribeTheirOwnCase(t *testing.T) {
	_, room, closeAll := openRealm(greenroom.RoomConfig{})
	defer closeAll()
	stream := orExit(room.Stream("realm.world", greenroom.StreamConfig{Prefabs: map[string]string{"hero": ""}}))
	hero := greenroom.SpawnConfig{Class: "hero", Name: "ann", Place: square}
	summon := func(id greenroom.EntityID) error {
		return answer(room, func(done func(error)) { stream.Summon(id, square, done) })
	}

	reads(t, second(stream.Spawn(hero)), greenroom.ErrNotReady, "realm.world: the level has yet to load")
	tickUntil(room, stream.Pin("village").Ready)
	reads(t, second(stream.Spawn(greenroom.SpawnConfig{Class: "ork", Place: square})), greenroom.ErrUnknownName,
		`realm.world: the class "ork" has no prefab: bind it, or list it in StreamConfig.Prefabs`)
	reads(t, summon("bob"), greenroom.ErrUnknownName, `realm.world: no entity has the id "bob"`)

	orExit(stream.Spawn(hero))
	tickUntil(room, func() bool { return stream.Entity("ann") != nil })
	reads(t, summon("ann"), greenroom.ErrExists, `realm.world: the entity "ann" is in the world already, in the map "village" at {100 100 0}`)
	ann := stream.Entity("ann")
	ann.Park()
	reads(t, second(stream.Spawn(hero)), greenroom.ErrExists, `realm.world: the entity "ann" exists already, and is parked`)
	reads(t, greenroom.SaveState(ann, &purse{}), greenroom.ErrNotLive, "saving state: ann has despawned: use Stream.Edit for an entity that is not live")

	login := greenroom.PlayerConfig{Name: "cy", Class: "hero", Start: square, OnEnd: func(*greenroom.Player, error) {}}
	player := orExit(stream.Join(login))
	reads(t, player.Move(square), greenroom.ErrNotReady, `realm.world: the player "cy" has no entity until it arrives`)
	reads(t, second(stream.Join(login)), greenroom.ErrExists, `realm.world: the player "cy" is logged in already`)
	player.Leave()
	reads(t, player.Move(square), greenroom.ErrNotLive, `realm.world: the visit of "cy" is over`)
}

func TestAStoresErrorsBlameNoServerThatIsNotThere(t *testing.T) {
	_, room, closeAll := openRealm(greenroom.RoomConfig{})
	defer closeAll()
	stream := orExit(room.Stream("realm.world", greenroom.StreamConfig{
		Store:    memstore.New(t, memstore.Config{}),
		MayClaim: func(m *world.Map) bool { return m.Name == "village" },
		OnError:  func(error) {},
	}))
	stream.Pin("village", "lair")
	tickUntil(room, stream.Ready)
	reads(t, stream.Chunk("lair").Err(), store.ErrOwned, `this server may not claim the map "lair"`)
	reads(t, &store.OwnedError{Owner: store.Owner{Key: store.ClaimOf("ann"), Server: store.Server{Name: "eu-1"}}}, store.ErrOwned,
		`the entity "ann" belongs to the server "eu-1"`)
}

func TestErrClosedSaysWhatHasClosed(t *testing.T) {
	pipe, room, closeAll := openRealm(greenroom.RoomConfig{})
	stream := orExit(room.Stream("realm.world", greenroom.StreamConfig{}))
	stream.Close()
	reads(t, stream.Fire("cutscene_start"), greenroom.ErrClosed, "realm.world: the stream has closed")
	closeAll()
	reads(t, second(room.Stream("realm.world", greenroom.StreamConfig{})), greenroom.ErrClosed, "realm.world: the room has ended")
	reads(t, second(greenroom.Load[Weapon](t.Context(), pipe, "axe.yaml")), greenroom.ErrClosed, "axe.yaml: the pipeline has closed")
}

func TestAMissingPartIsNotCalledAMissingFile(t *testing.T) {
	pipe, _, closeAll := openRealm(greenroom.RoomConfig{})
	defer closeAll()
	reads(t, second(greenroom.Load[world.Chunk](t.Context(), pipe, "lair.tmx//attic")), fs.ErrNotExist, `lair.tmx//attic: the file has no part "attic"`)
}

func TestAPoolsErrorsDescribeTheirOwnCase(t *testing.T) {
	pipe, monsters, closePipeline := openBestiary()
	defer closePipeline()
	room, _ := openDen(pipe, monsters)
	defer room.Close()

	reads(t, second(greenroom.Register(pipe, "**", monsterHooks)), pool.ErrRegistered,
		`**: "monsters/*.yaml" is registered already, and one of the two covers the other`)
	goblins := monsters.Pool("monsters/goblin.yaml").In(room, pool.StashConfig{Reserve: 1, Limit: 1})
	orExit(goblins.Get())
	reads(t, second(goblins.Get()), pool.ErrFull, "monsters/goblin.yaml: the stash has as many objects in use as its Limit allows")
	troll := orExit(monsters.Pool("monsters/troll.yaml").Get(t.Context()))
	reads(t, troll.ReleaseAfter(1), pool.ErrWrongRoom, "monsters/troll.yaml: the lease is from the pool itself, and this call needs one from a room's stash")
	exitOn(troll.Release())
}
