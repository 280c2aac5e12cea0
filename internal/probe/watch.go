package probe

import "time"

const (
	// historyLength is how many ticks a watched room remembers.
	historyLength = 512
	// HistoryLife is how long a room keeps recording after it was last asked.
	HistoryLife = 5 * time.Second
)

// Tick is a tick that had something to look at. The others leave gaps in the numbers.
type Tick struct {
	// Number repeats while a lockstep room is stalled.
	Number int64
	// Start is a reading of the pipeline's clock.
	Start time.Duration
	// Budget is what the game allowed, or zero for a budget of steps. Allowed is what the frame's
	// grant left of that, or zero with no backlog.
	Used, Budget, Allowed time.Duration
	Steps, Backlog        int
	// Overrun is the costliest task of a tick that went over its budget, and OverrunTime its total, or
	// zero. InGame, InLibrary and Waiting then divide Used.
	Overrun                    string
	OverrunTime                time.Duration
	InGame, InLibrary, Waiting time.Duration `json:",omitzero"`
	Loading, Stalled           bool
	// InDebt is set for a tick that the room sat out.
	InDebt bool `json:",omitzero"`
}

// Watch is what a room notes for the inspector. It belongs to the room's goroutine.
type Watch struct {
	// Overruns are noted with no viewer too, since one comes only after the hitch. OverBudget is the
	// time by which they went over.
	Overruns    int64
	OverBudget  time.Duration
	Causes      []Cause
	LastOverrun Tick
	// HoldsLoading is set while the inspector keeps the room in loading mode.
	HoldsLoading bool
	// StreamsSeen numbers the room's streams.
	StreamsSeen int

	history *history
}

type history struct {
	ring     [historyLength]Tick
	recorded int
	until    time.Duration
}

// Watched reports that every tick is to be recorded, and not only those that overran.
func (w *Watch) Watched() bool { return w.history != nil }

// Record notes a tick, and drops a history that nobody has asked for lately.
func (w *Watch) Record(tick Tick) {
	if tick.OverrunTime > 0 {
		w.countOverrun(&tick)
	}
	if h := w.history; h != nil && tick.Start <= h.until {
		h.ring[h.recorded%historyLength] = tick
		h.recorded++
	} else {
		w.history = nil
	}
}

// Ticks appends the recorded ticks that started after a reading, oldest first, and keeps the room
// recording for HistoryLife from now.
func (w *Watch) Ticks(into []Tick, after, now time.Duration) []Tick {
	if w.history == nil {
		w.history = &history{}
	}
	h := w.history
	h.until = now + HistoryLife
	first := h.recorded
	for first > max(h.recorded-historyLength, 0) && h.ring[(first-1)%historyLength].Start > after {
		first--
	}
	for ; first < h.recorded; first++ {
		into = append(into, h.ring[first%historyLength])
	}
	return into
}
