package actors

// throughput is how many messages a mailbox handles before it yields: protoactor's default.
const throughput = 300

// largeStacks is protoactor's default dispatcher, a goroutine for each burst of messages, with growStack.
type largeStacks struct{}

func (largeStacks) Throughput() int { return throughput }

func (largeStacks) Schedule(run func()) {
	go func() {
		growStack()
		run()
	}()
}

// growStack makes a new goroutine's stack grow once, while there is nothing on it to copy. Growing
// twice from deep inside a handler or a decoder costs more than a small load does.
//
//go:noinline
func growStack() {
	var frame [10 << 10]byte
	hold(frame[:])
}

//go:noinline
func hold([]byte) {}
