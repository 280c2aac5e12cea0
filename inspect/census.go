package inspect

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/greenroom/greenroom/internal/stream/orphans"
)

// rowsView is the first rows of a table.
type rowsView[Row any] struct {
	Rows []Row
	// Found includes those that Rows leaves out.
	Found int
	// Looked counts the records that were gone through. Partial is set if there was no time for all.
	Looked  int  `json:",omitempty"`
	Partial bool `json:",omitempty"`
	// StoreError is why the rows lack those that only the store has.
	StoreError string `json:",omitempty"`
}

func (e *entityView) timeLeft() time.Duration {
	if left := cmp.Or(e.ReturnsIn, e.ExpiresIn); left != nil {
		return *left
	}
	return 0
}

func (e *entityView) mapName() string {
	if e.Place == nil {
		return ""
	}
	return e.Place.Map
}

func (e *entityView) origin() string {
	if e.Spawned {
		return "run time"
	}
	return "level"
}

func (e *entityView) fate() string {
	switch {
	case e.ReturnsIn != nil:
		return "respawns"
	case e.ExpiresIn != nil:
		return "expires"
	}
	return ""
}

// words are what the entity's row shows, less the time that is left.
func (e *entityView) words() []string {
	state := e.State
	switch {
	case state != "removed":
	case e.ReturnsIn == nil:
		state = "removed for good"
	case *e.ReturnsIn > 0:
		state = "removed, back in"
	default:
		state = "removed, back when its chunk activates"
	}
	words := []string{e.ID, e.Class, state, e.origin(), e.fate(), shownNumber(float64(e.SavedBytes))}
	if e.fate() != "" && e.timeLeft() <= 0 {
		words = append(words, "due")
	}
	if place := e.Place; place != nil {
		down := "y"
		if place.YUp {
			down = "z"
		}
		words = append(words, fmt.Sprintf("x %s, %s %s in %s, floor %d", shownNumber(place.InMap[0]), down, shownNumber(place.InMap[1]), place.Map, place.Floor))
	}
	return words
}

// shownNumber writes a coordinate as the page does.
func shownNumber(number float64) string {
	if math.Abs(number) < 100 {
		return strconv.FormatFloat(number, 'g', 3, 64)
	}
	return message.NewPrinter(language.English).Sprintf("%.0f", math.Floor(number+0.5))
}

var entityOrders = map[string]func(a, b entityView) int{
	"id":     func(a, b entityView) int { return strings.Compare(a.ID, b.ID) },
	"class":  func(a, b entityView) int { return strings.Compare(a.Class, b.Class) },
	"state":  func(a, b entityView) int { return strings.Compare(a.State, b.State) },
	"origin": func(a, b entityView) int { return strings.Compare(a.origin(), b.origin()) },
	"place":  func(a, b entityView) int { return strings.Compare(a.mapName(), b.mapName()) },
	"saved":  func(a, b entityView) int { return cmp.Compare(a.SavedBytes, b.SavedBytes) },
	"left":   func(a, b entityView) int { return cmp.Compare(a.timeLeft(), b.timeLeft()) },
	"then":   func(a, b entityView) int { return strings.Compare(a.fate(), b.fate()) },
}

func (h *handler) entities(asked *request) (any, error) {
	return h.listEntities(asked, "id", func(*entityView) bool { return true })
}

func (h *handler) timers(asked *request) (any, error) {
	return h.listEntities(asked, "left", func(entity *entityView) bool { return entity.fate() != "" })
}

func (h *handler) listEntities(asked *request, usualOrder string, wanted func(*entityView) bool) (any, error) {
	match, order := readMatcher(asked), readOrder(asked, entityOrders)
	if order == nil {
		order = entityOrders[usualOrder]
	}
	var view rowsView[entityView]
	trim := func() {
		slices.SortFunc(view.Rows, func(a, b entityView) int { return cmp.Or(order(a, b), strings.Compare(a.ID, b.ID)) })
		view.Rows = first(view.Rows, maxListed)
	}
	walked, err := h.eachEntity(asked, listPatience, func(entity entityView) {
		view.Looked++
		if !wanted(&entity) || match.typed != "" && !match.contains(entity.words()...) {
			return
		}
		view.Found++
		view.Rows = append(view.Rows, entity)
		if len(view.Rows) == recordsPerTick {
			trim()
		}
	})
	trim()
	view.Partial, view.StoreError = !walked.whole, textOf(walked.storeErr)
	return view, err
}

// orphanView is state whose owner the level no longer has.
type orphanView struct {
	// Kind is what that was: "object", "entity" or "chunk".
	Kind, Name, Chunk string
}

func (h *handler) orphans(asked *request) (any, error) {
	var (
		listed []orphans.Orphan
		view   rowsView[orphanView]
	)
	err := h.inStream(asked, func(s *stream) error {
		listed, view.Found = s.view.World().Orphans.List()
		listed = slices.Clone(listed)
		return nil
	})
	for _, orphan := range listed {
		row := orphanView{"chunk", orphan.Chunk, orphan.Chunk}
		switch {
		case orphan.ID != "":
			row = orphanView{"entity", orphan.ID, orphan.Chunk}
		case orphan.Object.Editor != "":
			row = orphanView{"object", orphan.Object.String(), orphan.Chunk}
		}
		view.Rows = append(view.Rows, row)
	}
	return view, err
}
