package shared

import (
	"sync/atomic"

	"github.com/greenroom/greenroom/internal/asset"
)

// Batch is preloads that are awaited together.
type Batch struct {
	Preloads []*Preload
	// Done is closed when all have ended.
	Done chan struct{}
	// running is atomic because each preload is ended by its own pool's actor.
	running atomic.Int64
}

// NewBatch returns a batch that ends when count preloads have.
func NewBatch(count int) *Batch {
	batch := &Batch{Preloads: make([]*Preload, 0, count), Done: make(chan struct{})}
	batch.running.Store(int64(count))
	if count == 0 {
		close(batch.Done)
	}
	return batch
}

// Add returns a new preload of the batch.
func (b *Batch) Add(handle *Handle, config Config) *Preload {
	preload := &Preload{Handle: handle, Config: config, batch: b}
	b.Preloads = append(b.Preloads, preload)
	return preload
}

// Preload is a request to top one pool up.
type Preload struct {
	Handle *Handle
	Config Config

	batch *Batch
	// progress is atomic so that a tick can poll it without waiting for the actor.
	progress atomic.Pointer[Progress]
}

// Progress is how far a preload has come.
type Progress struct {
	State asset.State
	// Have is the objects that the pool has toward the count, and Failed those that New could not make.
	Have, Failed int
	// Err is set when the State is Failed.
	Err error
	// Ticket, while the asset loads, knows better than State how far that is.
	Ticket *asset.Ticket
}

// Progress is safe on any goroutine.
func (p *Preload) Progress() (progress Progress) {
	if published := p.progress.Load(); published != nil {
		progress = *published
	}
	if progress.State == asset.Queued && progress.Ticket != nil {
		progress.State = min(progress.Ticket.State(), asset.Loading)
	}
	return progress
}

// Publish is for whoever has the preload.
func (p *Preload) Publish(progress Progress) { p.progress.Store(&progress) }

// End is the last Publish. Whoever has the preload calls it once.
func (p *Preload) End(have, failed int, err error) {
	last := Progress{State: asset.Ready, Have: have, Failed: failed}
	if err != nil {
		last.State, last.Err = asset.Failed, p.Handle.Fail(err)
	}
	p.Publish(last)
	if p.batch.running.Add(-1) == 0 {
		close(p.batch.Done)
	}
}

// Refuse ends a preload that reached no pool.
func (p *Preload) Refuse(err error) { p.End(0, 0, err) }
