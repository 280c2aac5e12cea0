package fifo_test

import (
	"math/rand/v2"
	"testing"

	"github.com/greenroom/greenroom/internal/base/fifo"
)

func TestQueuesAgreeWithSlices(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var queues [2]fifo.Queue[int]
	var models [2][]int
	for value := range 50_000 {
		one := random.IntN(2)
		// Now they grow, and now they shrink.
		switch choice := random.IntN(100) + value/2000%2*30; {
		case choice == 40:
			queues[one].Take(&queues[1-one])
			models[one], models[1-one] = append(models[one], models[1-one]...), nil
		case choice < 65 || len(models[one]) == 0:
			queues[one].Push(value)
			models[one] = append(models[one], value)
		default:
			first := *queues[one].First()
			if popped := queues[one].Pop(); first != models[one][0] || popped != first {
				t.Fatalf("step %d: got %d and %d, want %d", value, first, popped, models[one][0])
			}
			models[one] = models[one][1:]
		}
		if queues[one].Len() != len(models[one]) {
			t.Fatalf("step %d: the length is %d, want %d", value, queues[one].Len(), len(models[one]))
		}
	}
}
