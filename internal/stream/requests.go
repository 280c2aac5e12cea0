package stream

import (
	"github.com/greenroom/greenroom/internal/stream/levelindex"
	"github.com/greenroom/greenroom/internal/stream/members"
)

// checkRunning fails unless the game may make and change entities.
func (s *Stream) checkRunning() error {
	switch err := s.checkOpen(); {
	case err != nil:
		return err
	case !s.level.loaded():
		return s.notReady("the level has yet to load")
	case !s.records.Stored():
		return s.world.CheckRound()
	case !s.status.Writable:
		return s.notReady("the server could not renew its lease, and changes nothing until the store answers")
	case !s.writable():
		// What those entities change is dropped, so a coin that one of them put down would be doubled.
		return s.notReady("the server lost its lease, and is still starting again from the store")
	}
	return s.notices.Fail(s.status.Full)
}

// answer makes a call in a later step, or at once if there will be none.
func (s *Stream) answer(callback func()) {
	if s.closed || s.room.Ended() || s.room.Closed() {
		s.notices.Run(callback)
	} else {
		s.notices.Add(callback)
	}
}

// request makes one, and gives failed the error with which it is refused.
func (s *Stream) request(ask func() error, failed func(error)) {
	err := s.checkRunning()
	if err == nil {
		err = ask()
	}
	switch {
	case err == nil:
	case failed == nil:
		s.notices.Report(err)
	default:
		s.answer(func() { failed(err) })
	}
}

// Spawn makes an entity's record.
func (s *Stream) Spawn(config *members.SpawnConfig) (id string, err error) {
	if err := s.checkRunning(); err != nil {
		return "", err
	}
	return s.world.Spawn(config)
}

// Summon puts a parked entity, or one whose ground is gone, into the world.
func (s *Stream) Summon(id string, place levelindex.Place, done func(error)) {
	s.request(func() error { return s.world.Summon(id, place, done) }, done)
}

// Locate tells done where an entity is.
func (s *Stream) Locate(id string, done func(members.Whereabouts, error)) {
	s.request(func() error { return s.world.Locate(id, done) }, func(err error) { done(members.Whereabouts{}, err) })
}

// Edit calls edit with the record of an entity, live or not.
func (s *Stream) Edit(id string, edit func(*members.Record, error)) {
	s.request(func() error { return s.world.Edit(id, edit) }, func(err error) { edit(nil, err) })
}
