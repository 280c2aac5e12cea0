package orphans

import (
	"strconv"
	"testing"

	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/internal/testkit/testrow"
	"github.com/greenroom/greenroom/world"
)

func TestAnOrphanIsReportedOnceUntilItHasBeenInOrder(t *testing.T) {
	room := testrow.NewRoom(t)
	reports := Reports{Notices: &room.Notices, Tell: func(o Orphan) { room.Note(o.ID+o.Object.Editor, o.Index, o.Chunk) }}
	hero := &state.Data{ID: "ann", Kind: state.Spawned}
	goblin := &state.Data{ID: "row#7", Kind: state.Designed, Object: world.ObjectID{Editor: "7"}, Index: 2, Chunk: "a"}

	reports.Add(hero, "ground there")
	reports.Add(goblin, "such object")
	reports.Add(hero, "map row")
	room.Saw("ann 0; 7 2 a")

	reports.Clear("ann")
	room.Note(reports.Has("ann"), reports.Has("row#7"))
	reports.Add(goblin, "such object")
	reports.Add(hero, "ground there")
	room.Saw("false true; ann 0")
}

func TestTheListHasTheFirstOrphansAndTheLatest(t *testing.T) {
	room := testrow.NewRoom(t)
	reports := Reports{Notices: &room.Notices}
	for number := range 1000 {
		reports.Add(&state.Data{ID: strconv.Itoa(number), Kind: state.Spawned}, "ground there")
	}
	listed, count := reports.List()
	room.Note(len(listed), "of", count, "from", listed[0].ID, "to", listed[len(listed)-2].ID, "and", listed[len(listed)-1].ID)
	room.Saw("200 of 1000 from 0 to 198 and 999")
}
