package pipeline

import (
	"cmp"
	"context"
	"time"

	"github.com/greenroom/greenroom/internal/frame"
	"github.com/greenroom/greenroom/internal/room"
	"github.com/greenroom/greenroom/messages"
)

// itemPatience is how long a pool's survey waits for the ticks of rooms that aren't stale.
const itemPatience = 200 * time.Millisecond

// Survey is what the registry and the pool actors say of themselves.
type Survey struct {
	// Clock is what the readings in the reports are of.
	Clock *frame.Clock
	Pools []messages.PoolReport
	// Rooms are the open rooms by their ids.
	Rooms    map[uint64]*room.Room
	Cleaning bool
	// Unsaved is what the rooms have yet to commit, by their ids.
	Unsaved map[uint64]messages.Unsaved

	records map[string]messages.Record
}

// Rooms returns the open rooms by their ids.
func (p *Pipeline) Rooms(ctx context.Context) (map[uint64]*room.Room, error) {
	survey, err := p.survey(ctx, messages.Survey{})
	return survey.Rooms, err
}

// Survey asks every pool actor. It waits for no room.
func (p *Pipeline) Survey(ctx context.Context) (Survey, error) {
	survey, err := p.survey(ctx, messages.Survey{Pools: true})
	if err == nil {
		survey.Unsaved, err = p.saver.Backlogs(ctx)
	}
	return survey, err
}

// Survey asks the one pool, and for up to maxItems objects also the rooms that hold them.
func (p *Pool) Survey(ctx context.Context, maxItems int) (Survey, error) {
	survey, err := p.pipe.survey(ctx, messages.Survey{Handle: p.handle, MaxItems: maxItems})
	if err != nil {
		return Survey{}, p.handle.Fail(err)
	}
	survey.askRoomsForItems(ctx, maxItems)
	return survey, nil
}

func (p *Pipeline) survey(ctx context.Context, request messages.Survey) (Survey, error) {
	findings, err := ask(ctx, p, func(reply chan<- messages.Findings) any {
		request.Reply = reply
		return request
	})
	if err := cmp.Or(err, findings.Err); err != nil {
		return Survey{}, err
	}
	survey := Survey{Clock: &p.env.Clock, Rooms: make(map[uint64]*room.Room, len(findings.Rooms)), Cleaning: findings.Cleaning, records: findings.Records}
	for _, each := range findings.Rooms {
		survey.Rooms[room.Of(each).ID()] = room.Of(each)
	}
	for range cap(findings.Reports) {
		report, err := Await(ctx, findings.Reports)
		if err != nil {
			return Survey{}, err
		}
		survey.Pools = append(survey.Pools, report)
	}
	return survey, nil
}

// RoomOf returns a holder's room, or nil if it is in none or that has ended.
func (s Survey) RoomOf(holder messages.HolderReport) *room.Room {
	if holder.Holder == nil {
		return nil
	}
	return s.Rooms[holder.Holder.RoomID]
}

// askRoomsForItems replaces what the ledger knows of the holders' objects with what their rooms say.
func (s Survey) askRoomsForItems(ctx context.Context, maxItems int) {
	holders := s.Pools[0].Holders
	answers := make([]chan []messages.ItemReport, len(holders))
	left := maxItems
	for index, holder := range holders {
		// A room stops being asked once it is stale, which bounds the questions in its inbox.
		if in := s.RoomOf(holder); in != nil && left > 0 && holder.Held > 0 && !in.Stale() {
			answer := make(chan []messages.ItemReport, 1)
			if holder.Holder.Mailbox.Post(messages.ListItems{Limit: left, Reply: answer}) {
				answers[index] = answer
			}
		}
		left -= holder.Held
	}
	patience, cancel := context.WithTimeout(ctx, itemPatience)
	defer cancel()
	for index, answer := range answers {
		if answer == nil {
			continue
		}
		if items, err := Await(patience, answer); err == nil {
			holders[index].Items = items
		} else if len(answer) > 0 {
			holders[index].Items = <-answer
		}
	}
}
