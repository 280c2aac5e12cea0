package messages

import (
	"github.com/greenroom/greenroom/internal/asset"
	"github.com/greenroom/greenroom/internal/load/loadgraph"
)

// Anybody may send the loader manager the messages from Acquire to CloseLoads. They travel through
// its inbox, which it seals before it stops, so each is either handled or stays with its sender.

// Acquire asks for a ticket's asset. From then on the manager ends the ticket.
type Acquire struct{ Ticket *asset.Ticket }

// ReleaseTicket withdraws a request, or gives back its reference.
type ReleaseTicket struct{ Ticket *asset.Ticket }

// PrioritiseTicket says that a new priority has been posted on a ticket.
type PrioritiseTicket struct{ Ticket *asset.Ticket }

// ReleaseOwner gives back every ticket of a room that has ended.
type ReleaseOwner struct{ Owner asset.Owner }

// VersionFreed comes from a version's last holder.
type VersionFreed struct{ Version *asset.Version }

// UpdateContent asks for a swap or a reload. A swap's source moves to the manager, which releases it.
type UpdateContent struct{ Update *loadgraph.Update }

// AbandonUpdate says that the sender of an UpdateContent has stopped waiting.
type AbandonUpdate struct {
	Update *loadgraph.Update
	Cause  error
}

// DescribeLoads asks for a snapshot. Reply has room for it.
type DescribeLoads struct{ Reply chan<- loadgraph.Snapshot }

// ListLoadJobs asks what the loaders are busy with. Reply has room for the answer.
type ListLoadJobs struct{ Reply chan<- []string }

// CloseLoads tells the manager to end everything and stop.
type CloseLoads struct{}

// LoadInboxFilled goes to the manager from whoever found its inbox empty.
type LoadInboxFilled struct{ Quiet }

// LoadJob goes from the manager to an idle loader, and back once it has run. The job moves with it.
type LoadJob struct {
	Quiet
	Job *loadgraph.Job
	// Loader is the loader's number.
	Loader int
}
