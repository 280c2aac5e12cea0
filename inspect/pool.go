package inspect

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/greenroom/greenroom"
)

// poolView is a pool with the first of its objects that match a search.
type poolView struct {
	greenroom.PoolSnapshot
	// Found includes those that Items leaves out.
	Found int
	// Time is when it was taken.
	Time time.Time
}

// itemOrders are ascending. For the two times that means the most recent first.
var itemOrders = map[string]func(a, b greenroom.ItemSnapshot) int{
	"state":  func(a, b greenroom.ItemSnapshot) int { return cmp.Compare(a.State, b.State) },
	"holder": func(a, b greenroom.ItemSnapshot) int { return cmp.Compare(holderOf(a), holderOf(b)) },
	"uses":   func(a, b greenroom.ItemSnapshot) int { return cmp.Compare(a.Uses, b.Uses) },
	"made":   func(a, b greenroom.ItemSnapshot) int { return b.Created.Compare(a.Created) },
	"used":   func(a, b greenroom.ItemSnapshot) int { return b.LastUsed.Compare(a.LastUsed) },
}

func holderOf(item greenroom.ItemSnapshot) string { return cmp.Or(item.Holder, "the pool") }

// pool has the rooms list all of their objects only for a search or a sort.
func (h *handler) pool(asked *request) (any, error) {
	location, match := asked.text("location"), readMatcher(asked)
	order := readOrder(asked, itemOrders)
	if asked.err != nil {
		return nil, asked.err
	}
	wanted := maxItems
	if match.typed != "" || order != nil {
		wanted = math.MaxInt32
	}
	taken, err := (*greenroom.Pool[struct{}])(h.inside.Pool(location)).Snapshot(asked.ctx, wanted)
	if err != nil {
		return nil, err
	}
	view := poolView{PoolSnapshot: taken, Time: time.Now()}
	view.Found = view.Total
	if match.typed != "" {
		view.Items = slices.DeleteFunc(view.Items, func(item greenroom.ItemSnapshot) bool { return !match.contains(holderOf(item), string(item.State)) })
		view.Found = len(view.Items)
	}
	if order != nil {
		slices.SortStableFunc(view.Items, order)
	}
	view.Items = first(view.Items, maxItems)
	return view, nil
}
