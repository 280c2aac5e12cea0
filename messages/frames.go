package messages

import "github.com/greenroom/greenroom/internal/frame"

// Backlog goes from a room to the frame coordinator when it starts a spell of work. Grants come
// back through the account, each replacing the last.
type Backlog struct {
	Quiet
	Account *frame.Account
}

// PlaceOrder goes from a pool actor to the frame coordinator. It moves the order, and with it any
// objects that the order is to destroy.
type PlaceOrder struct {
	Quiet
	Order *frame.Order
	Rank  frame.Rank
}

// RerankOrder goes from a pool actor to the frame coordinator.
type RerankOrder struct {
	Quiet
	Order *frame.Order
	Rank  frame.Rank
}

// StartFrame goes to the frame coordinator from its timer, or from the host with a Reply to close.
type StartFrame struct {
	Quiet
	Reply chan<- struct{}
}

// RunSlice goes from the frame coordinator to an idle builder, and lends it the slice's order.
type RunSlice struct {
	Quiet
	Slice *frame.Slice
}

// SliceDone goes from a builder to the frame coordinator, and returns the order. What the slice
// made has gone into its pool's journal.
type SliceDone struct {
	Quiet
	Builder int
	Slice   *frame.Slice
}

// CloseFrames goes from the pipeline to the frame coordinator, which finishes its orders, and from
// there to each idle builder.
type CloseFrames struct{ Quiet }

// BuilderStopped is a builder's last message to the frame coordinator.
type BuilderStopped struct{ Quiet }

// AskRunning goes from the pipeline to the frame coordinator, which replies with the locations
// whose hooks are running.
type AskRunning struct {
	Quiet
	Reply chan<- []string
}
