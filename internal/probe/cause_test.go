package probe

import (
	"fmt"
	"testing"
	"time"
)

func TestOverrunsAreTotalledByCause(t *testing.T) {
	var watch Watch
	overrun := func(task string, game, library, waiting time.Duration) {
		watch.Record(Tick{Used: game + library + waiting, Budget: 10, Overrun: task, OverrunTime: 1, InGame: game, InLibrary: library, Waiting: waiting})
	}
	overrun("activate chunk cave of realm.world", 20, 1, 0)
	overrun("activate chunk town of realm.world", 30, 1, 0)
	overrun("activate chunk town of realm.world", 1, 11, 0)
	overrun("plan", 1, 1, 13)
	overrun("results and releases", 1, 1, 13)
	got := fmt.Sprint(int(watch.OverBudget))
	for _, cause := range watch.Causes {
		got += fmt.Sprintf("; %s %q %d %d %d", cause.Share, cause.Task, cause.Ticks, cause.Over, cause.Worst.Used)
	}
	if want := `44; game "activate chunk" 2 32 31; library "activate chunk" 1 2 12; waiting "" 2 10 15`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	for number := range 100 {
		overrun(fmt.Sprint("job ", number), 11, 0, 0)
	}
	if rest := watch.Causes[len(watch.Causes)-1]; len(watch.Causes) != maxCauses+1 || rest.Share != "other" || rest.Ticks != 103-maxCauses {
		t.Errorf("%d causes end in %+v", len(watch.Causes), rest)
	}
}
