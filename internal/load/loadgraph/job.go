package loadgraph

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/base/fault"
)

// Job is work that runs game code or does I/O. Between Next and Finish it belongs to a loader, and
// shares nothing that the graph changes.
type Job struct {
	// Kind is "decode", "compare", "dispose", "check" or "release".
	Kind string
	// Subject is a location, or describes a source.
	Subject string

	// load is nil for a chore.
	load   *load
	log    *slog.Logger
	run    func() error
	finish func(error)
	err    error
}

// Run does the work on the calling goroutine. If game code ends that goroutine, the job has failed,
// and can be handed to Finish all the same.
func (j *Job) Run() {
	defer j.logPanic()
	fault.Try(func() { j.err = j.run() }, func(err error) { j.err = err })
}

func (j *Job) logPanic() {
	if crash, ok := errors.AsType[*fault.Panic](j.err); ok {
		j.log.Error("panic on a loader", "job", j.Kind, "subject", j.Subject, "panic", crash.Value, "stack", string(crash.Stack))
	}
}

func (g *Graph) newFile(l *load) *asset.File {
	return asset.NewTrackedFile(l.ctx, l.in.lineage.source, l.id, g.config.MaxFileBytes)
}

func (g *Graph) jobFor(l *load) *Job {
	l.stage = running
	l.timing.Queued += g.now.Sub(l.enqueued)
	if l.ctx == nil {
		l.ctx, l.cancel = context.WithCancel(context.Background())
		for _, resident := range g.cache.byID[l.id] {
			l.candidates = append(l.candidates, candidate{resident, resident.trace})
		}
	}
	timing := l.timing
	for place := l.waiters.Front(); place != nil; place = place.Next() {
		if ticket := place.Value.(*claim).ticket; ticket != nil {
			ticket.SetTiming(&timing)
			ticket.SetState(asset.Loading)
		}
	}
	if len(l.candidates) > 0 {
		return g.compareJob(l)
	}
	return g.decodeJob(l)
}

// loadJob accounts for a job's time and reads, and calls finish unless the load was withdrawn.
func (g *Graph) loadJob(kind string, l *load, file *asset.File, run func() error, finish func(error)) *Job {
	l.in.lineage.users++
	before := file.Cost()
	var took time.Duration
	return &Job{
		Kind: kind, Subject: l.id.Location, load: l, log: g.config.Log,
		run: func() error {
			start := time.Now()
			defer func() { took = time.Since(start) }()
			return run()
		},
		finish: func(err error) {
			after := file.Cost()
			g.counters.Reads += int64(after.Files - before.Files)
			g.counters.BytesRead += after.Bytes - before.Bytes
			l.timing.Reading += after.Reading - before.Reading
			l.timing.Decoding += took - (after.Reading - before.Reading)
			if l.stage == ended {
				g.discard(l)
			} else {
				finish(err)
			}
			g.leave(l.in.lineage)
		},
	}
}

// compareJob finds the candidates whose own reads the load's source repeats.
func (g *Graph) compareJob(l *load) *Job {
	file, candidates := g.newFile(l), l.candidates
	var same []candidate
	return g.loadJob("compare", l, file, func() error {
		for _, known := range candidates {
			if file.Repeats(known.trace.reads) {
				same = append(same, known)
			}
		}
		return nil
	}, func(error) {
		// After a panic in the source, the decode will meet it again and report it.
		l.candidates = same
		g.prove(l)
	})
}

// decodeJob runs the decoder until it is done or names dependencies.
func (g *Graph) decodeJob(l *load) *Job {
	if l.file == nil {
		l.file = g.newFile(l)
	}
	if l.rounds == 0 {
		g.counters.Decodes++
	}
	var (
		file   = l.file
		made   = l.trace()
		needs  []*asset.Need
		loaded *asset.Loaded
		cause  *failure
	)
	return g.loadJob("decode", l, file, func() (err error) {
		needs, err = file.Step(g.config.Decoders)
		made.reads = file.Reads()
		if err != nil {
			cause = newFailure(err, made)
			if file.Context().Err() == nil {
				g.config.Log.Debug("load failed", "location", file.Location(), "error", err)
			}
		} else if len(needs) == 0 {
			loaded = &asset.Loaded{Key: made.key(), Value: file.Value(), Size: file.Size()}
			if identity := file.Identity(); identity != nil {
				loaded.Key.Digest = *identity
			}
		}
		return err
	}, func(err error) {
		switch {
		case cause != nil:
			g.fail(l, cause)
		case err != nil:
			g.fail(l, newFailure(asset.At(l.id.Location, err), l.trace()))
		case loaded != nil:
			g.decoded(l, loaded, made)
		default:
			round := make([]*claim, len(needs))
			for index, need := range needs {
				round[index] = &claim{id: need.ID, optional: need.Optional, need: need}
			}
			g.await(l, round)
		}
	})
}
