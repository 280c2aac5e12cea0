package greenroom

import "github.com/greenroom/greenroom/internal/probe"

func init() {
	probe.Actors = func(pipe any) []string { return pipe.(*Pipeline).system.Actors() }
	probe.Messages = func(pipe any) int64 { return pipe.(*Pipeline).system.Sent() }
}
