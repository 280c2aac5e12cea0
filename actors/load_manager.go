package actors

import (
	"context"
	"iter"
	"runtime/pprof"
	"runtime/trace"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/greenroom/greenroom/internal/load/loadgraph"
	"github.com/greenroom/greenroom/messages"
)

// loadManager owns the load graph, and gives each of its jobs to an idle loader.
type loadManager struct {
	loads *Loads
	graph *loadgraph.Graph
	// loaders are its children, started as they are needed. idle holds their numbers.
	loaders  []*actor.PID
	idle     []int
	stopping bool
}

func (m *loadManager) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case messages.LoadInboxFilled:
		m.graph.SetTime(time.Now())
		m.handle(ctx, m.loads.inbox.Drain())
	case *messages.LoadJob:
		m.graph.SetTime(time.Now())
		m.idle = append(m.idle, message.Loader)
		m.graph.Finish(message.Job)
	case *actor.Stopped:
		close(m.loads.stopped)
		return
	default:
		return
	}
	m.dispatch(ctx)
	if m.graph.Closed() && m.graph.Idle() && !m.stopping {
		m.handle(ctx, m.loads.inbox.Seal())
		// A swap among the last messages leaves a source to release.
		m.dispatch(ctx)
		if m.graph.Idle() {
			m.stopping = true
			ctx.Stop(ctx.Self())
		}
	}
}

func (m *loadManager) handle(ctx actor.Context, inbox iter.Seq[any]) {
	for message := range inbox {
		switch message := message.(type) {
		case messages.Acquire:
			m.graph.Acquire(message.Ticket)
		case messages.ReleaseTicket:
			m.graph.Release(message.Ticket)
		case messages.PrioritiseTicket:
			m.graph.Prioritise(message.Ticket, message.Ticket.TakePriority())
		case messages.ReleaseOwner:
			m.graph.ReleaseOwner(message.Owner)
		case messages.VersionFreed:
			m.graph.Free(message.Version)
		case messages.UpdateContent:
			m.graph.Update(message.Update)
		case messages.AbandonUpdate:
			m.graph.Abandon(message.Update, message.Cause)
		case messages.DescribeLoads:
			m.dispatch(ctx)
			message.Reply <- m.graph.Snapshot()
		case messages.ListLoadJobs:
			m.dispatch(ctx)
			message.Reply <- m.graph.Running()
		case messages.CloseLoads:
			m.graph.Close()
		}
	}
}

func (m *loadManager) dispatch(ctx actor.Context) {
	for job := m.graph.Next(); job != nil; job = m.graph.Next() {
		if len(m.idle) == 0 {
			m.idle = append(m.idle, len(m.loaders))
			// A loader only starts a goroutine, so it needs none to receive on.
			props := actor.PropsFromFunc(receiveLoadJob, actor.WithDispatcher(actor.NewSynchronizedDispatcher(throughput)))
			m.loaders = append(m.loaders, ctx.SpawnPrefix(props, "loader"))
		}
		loader := m.idle[len(m.idle)-1]
		m.idle = m.idle[:len(m.idle)-1]
		ctx.Send(m.loaders[loader], &messages.LoadJob{Job: job, Loader: loader})
	}
	if over := m.graph.OverLimit(); over != m.loads.overLimit.Load() {
		m.loads.overLimit.Store(over)
	}
}

// receiveLoadJob is a loader. Each job gets a goroutine of its own, because runtime.Goexit in game
// code would wedge an actor.
func receiveLoadJob(ctx actor.Context) {
	message, ok := ctx.Message().(*messages.LoadJob)
	if !ok {
		return
	}
	job, root, manager := message.Job, ctx.ActorSystem().Root, ctx.Parent()
	go func() {
		growStack()
		defer root.Send(manager, message)
		labels := pprof.Labels("greenroom", job.Kind, "location", job.Subject)
		pprof.Do(context.Background(), labels, func(ctx context.Context) {
			if trace.IsEnabled() {
				defer trace.StartRegion(ctx, "greenroom."+job.Kind).End()
				trace.Log(ctx, "location", job.Subject)
			}
			job.Run()
		})
	}()
}
