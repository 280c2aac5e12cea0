package paged

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAListHoldsWhatASliceWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var list List[int]
	var want []int
	for round := range 200 {
		length := random.IntN(4)*pageSize + random.IntN(3) - 1
		length = max(length, 0)
		if round%3 == 0 && length < len(want) {
			list.Truncate(length)
			want = want[:length]
		}
		for len(want) > length {
			if got := list.Pop(); got != want[len(want)-1] {
				t.Fatalf("popped %d at %d", got, len(want))
			}
			want = want[:len(want)-1]
		}
		for len(want) < length {
			want = append(want, random.Int())
			list.Push(want[len(want)-1])
		}
		if length > 0 {
			at := random.IntN(length)
			want[at] = round
			list.Set(at, round)
		}
		inRuns := slices.Concat(slices.Collect(list.Runs())...)
		if list.Len() != length || !slices.Equal(slices.Collect(list.All()), want) || !slices.Equal(inRuns, want) {
			t.Fatalf("round %d: the list of %d differs", round, length)
		}
	}
}

func TestGrowingMovesNothingThatWasReserved(t *testing.T) {
	var list List[int]
	list.Reserve(10 * pageSize)
	var places []*int
	for number := range 10 * pageSize {
		list.Push(number)
		places = append(places, list.Ref(number))
	}
	for number, place := range places {
		if list.Ref(number) != place {
			t.Fatalf("value %d has moved", number)
		}
	}
}
