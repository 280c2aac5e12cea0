package stash

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheDefaultGroupIsReleasedBeforeItsLeasesAreLinked(t *testing.T) {
	r := newRoom(t, many+3)
	leases, bystander := r.get(many, nil), r.get(1, r.NewGroup())[0]
	guard := r.get(1, leases[0].Children())[0]
	group := r.stash.Group()
	r.equal("chores", r.Chores(), 1)
	r.is(group.Release(), nil)
	r.equal("postponed", r.resets < many, true)
	r.equal("live", [3]int{live(leases...), live(guard), live(bystander)}, [3]int{0, 0, 1})
	next := r.get(1, nil)[0]
	r.expect()
	r.equal("reset", r.resets, many+1)
	r.equal("the group is in use again", next.Valid() && group.Len() == 1, true)
}

func TestTheDefaultGroupKeepsItsOrderWhileLeasesComeAndGo(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRoom(t, 2*many)
		want, other := r.get(many, nil), r.NewGroup()
		group := r.stash.Group()
		for range random.IntN(1500) {
			at := random.IntN(len(want))
			switch move := random.IntN(500); {
			case move == 0 && r.Chores() > 0:
				r.DoChore()
			case move < 150:
				want = append(want, r.get(1, nil)...)
			case move < 200:
				r.is(want[at].MoveTo(other), nil)
				want = slices.Delete(want, at, at+1)
			default:
				r.is(want[at].Release(), nil)
				want = slices.Delete(want, at, at+1)
			}
		}
		r.equal("members", group.Len(), len(want))
		r.equal("oldest first", slices.Equal(group.Leases(), want), true)
	}
}
