package loadgraph

import (
	"cmp"
	"container/heap"
)

const (
	// While both wait, one job in this many goes to the swap in progress and the rest to the game.
	swapShare = 8
	// maxChores is how far disposal may fall behind before loading waits for it.
	maxChores = 1024
)

// schedule has two lanes, each as wide as there are loaders: one for loads, and one for chores such
// as disposal. So a stuck decoder can't keep memory or a source from being freed.
type schedule struct {
	wanted, probing queue
	sinceProbe      int
	chores          []*Job

	running                     map[*Job]struct{}
	runningLoads, runningChores int
}

func (s *schedule) queueOf(l *load) *queue {
	if l.in.version == nil {
		return &s.probing
	}
	return &s.wanted
}

func (g *Graph) enqueue(l *load) {
	l.stage = queued
	l.enqueued = g.now
	heap.Push(g.schedule.queueOf(l), l)
}

func (s *schedule) reorder(l *load) {
	if l.stage == queued {
		heap.Fix(s.queueOf(l), l.queueIndex)
	}
}

func (s *schedule) remove(l *load) {
	if l.stage == queued {
		heap.Remove(s.queueOf(l), l.queueIndex)
	}
}

func (g *Graph) addChore(kind, subject string, run func() error, finish func(error)) {
	g.schedule.chores = append(g.schedule.chores, &Job{Kind: kind, Subject: subject, log: g.config.Log, run: run, finish: finish})
}

// Next returns a job to start, or nil. Call it until it returns nil after every other call.
func (g *Graph) Next() *Job {
	g.advanceUpdate()
	g.trimCache()
	s := &g.schedule
	var job *Job
	switch {
	// One more than the loaders, since a source's check may take long.
	case len(s.chores) > 0 && s.runningChores <= g.config.Loaders:
		job, s.chores[0], s.chores = s.chores[0], nil, s.chores[1:]
		s.runningChores++
	case len(s.wanted)+len(s.probing) > 0 && s.runningLoads < g.config.Loaders && len(s.chores) < maxChores:
		from := &s.wanted
		s.sinceProbe++
		if len(s.wanted) == 0 || len(s.probing) > 0 && s.sinceProbe >= swapShare {
			from = &s.probing
			s.sinceProbe = 0
		}
		job = g.jobFor(heap.Pop(from).(*load))
		s.runningLoads++
	default:
		return nil
	}
	s.running[job] = struct{}{}
	return job
}

// Finish takes back a job that has run.
func (g *Graph) Finish(job *Job) {
	delete(g.schedule.running, job)
	if job.load != nil {
		g.schedule.runningLoads--
	} else {
		g.schedule.runningChores--
	}
	job.finish(job.err)
}

// Idle reports, once Next has returned nil, that no job is out.
func (g *Graph) Idle() bool { return len(g.schedule.running) == 0 }

// queue is a heap of loads.
type queue []*load

func urgency(a, b *load) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.rank, b.rank), cmp.Compare(a.serial, b.serial))
}

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return urgency(q[i], q[j]) < 0 }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].queueIndex, q[j].queueIndex = i, j
}

func (q *queue) Push(value any) {
	l := value.(*load)
	l.queueIndex = len(*q)
	*q = append(*q, l)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	l := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return l
}
