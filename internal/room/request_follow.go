package room

import "container/list"

// requests are a room's open requests, and the work on all of them that is spread over ticks.
type requests struct {
	open list.List // of *Request, oldest first
	// toHurry and toAsk are the next requests to be given their priority, and to ask for the
	// upcoming version.
	toHurry, toAsk *list.Element

	// pending counts those that wait for the upcoming version, and differing will have to move.
	pending   int
	differing []*Request
	// toTell have moved. Their outdated tickets are released once all have been told, since a
	// callback may still read another request's old value.
	toTell   []*Request
	outdated []*Ticket
}

func (all *requests) remove(place *list.Element) {
	if all.toHurry == place {
		all.toHurry = place.Next()
	}
	if all.toAsk == place {
		all.toAsk = place.Next()
	}
	all.open.Remove(place)
}

func (all *requests) hurry() { all.toHurry = all.open.Front() }

func (all *requests) prepare() {
	all.toAsk = all.open.Front()
	all.differing = nil
}

func (all *requests) prepared() bool { return all.pending == 0 && all.toAsk == nil }

func (all *requests) follow() {
	all.toTell = all.differing
	all.differing = nil
}

func (all *requests) telling() bool { return len(all.toTell) > 0 }

func (all *requests) hasChore() bool {
	return all.toHurry != nil || all.toAsk != nil || len(all.toTell)+len(all.outdated) > 0
}

// doChore deals with one request, and reports whether there was one.
func (all *requests) doChore() bool {
	switch {
	case all.toHurry != nil:
		advance(&all.toHurry).prioritise()
	case len(all.toTell) > 0:
		all.tell(popFirst(&all.toTell))
	case len(all.outdated) > 0:
		popFirst(&all.outdated).Release()
	default:
		return false
	}
	return true
}

// askOne has one request ask for the upcoming version, and reports whether there was one.
func (all *requests) askOne() bool {
	if all.toAsk == nil {
		return false
	}
	request := advance(&all.toAsk)
	request.askAhead(request.room.Upcoming())
	return true
}

func (all *requests) tell(request *Request) {
	request.catchUp()
	if request.outdated != nil {
		all.outdated = append(all.outdated, request.outdated)
		request.outdated = nil
		request.deliver(request.held.loaded, request.held.err)
	}
}

func advance(cursor **list.Element) *Request {
	request := (*cursor).Value.(*Request)
	*cursor = (*cursor).Next()
	return request
}

func popFirst[T any](queue *[]*T) *T {
	first := (*queue)[0]
	(*queue)[0] = nil
	*queue = (*queue)[1:]
	return first
}
