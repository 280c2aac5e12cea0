package records

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/internal/base/fault"
	"github.com/greenroom/greenroom/internal/base/fifo"
	"github.com/greenroom/greenroom/internal/base/roster"
	"github.com/greenroom/greenroom/internal/stream/saving"
	"github.com/greenroom/greenroom/internal/stream/state"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/store"
)

// maxAskers bounds the questions about owners that wait for the store.
const maxAskers = 65_536

var errMayNotClaim = fault.Explain(store.ErrOwned, "this server may not claim the map")

// claim is the right to write the records of one map, or one parked record.
type claim struct {
	key    string
	serial uint64
	holds  roster.Roster[*Hold]
	right  *state.Right
	// refusal is why the stream doesn't have the claim, and owner who has, if that is known.
	refusal error
	owner   store.Owner
	// chunks counts the holds that are for one.
	chunks int
}

// claims are those that a stream has or wants.
type claims struct {
	byKey map[string]*claim
	// former has each map's last right, whose records are still the true ones if the saver never came to free the map.
	former map[string]*state.Right
	serial uint64
	held   int
	// The store has no key of the stream's while freed, from the saver, is the serial of the last claim that wanted one.
	lastWanted, freed uint64
	// telling are the holds that have not been given the latest result of their claim.
	telling fifo.Queue[*Hold]
	askers  map[uint64]asker
}

type asker struct {
	mapID string
	done  func(*store.Server, error)
}

// right returns the right under which the stream may change the records with a key, or nil.
func (cs *claims) right(key string) *state.Right {
	if found := cs.byKey[key]; found != nil && found.right.Held {
		return found.right
	}
	return nil
}

func (c *claim) barred() bool { return errors.Is(c.refusal, errMayNotClaim) }

// claimFor returns the claim on a key. For a map that no chunk wants yet, the game is asked whether the stream may have it.
func (s *stored[L]) claimFor(key string) *claim {
	number, isMap := s.atlas.Number(key)
	found, barred := s.claims.byKey[key], isMap && s.draining
	if found != nil && (!isMap || found.chunks > 0 && (!barred || found.barred())) {
		return found
	}
	if isMap && !barred && s.MayClaim != nil {
		barred = true
		s.Notices.Guard("MayClaim", func() { barred = !s.MayClaim(s.atlas.Map(number).Map) })
	}
	switch {
	case found == nil || barred && !found.barred():
		return s.open(key, barred)
	case found.barred() && !barred:
		s.unbar(found)
	}
	return found
}

// unbar asks for a key that was only watched.
func (s *stored[L]) unbar(wanted *claim) {
	cs := &s.claims
	cs.serial++
	wanted.serial, wanted.refusal, cs.lastWanted = cs.serial, nil, cs.serial
	s.send(messages.ClaimKey{Key: wanted.key, Serial: wanted.serial})
}

// unbarRemoved is for the maps that the level no longer has, since no other server will come to have them.
func (s *stored[L]) unbarRemoved() {
	for key, wanted := range s.claims.byKey {
		if _, isMap := s.atlas.Number(key); !isMap && !s.draining && wanted.barred() {
			s.unbar(wanted)
		}
	}
}

// open asks the saver for a key, or if that is barred only for who has it.
func (s *stored[L]) open(key string, barred bool) *claim {
	cs := &s.claims
	cs.serial++
	opened := &claim{key: key, serial: cs.serial, right: &state.Right{}}
	if barred {
		opened.refusal = fmt.Errorf("%w %q", errMayNotClaim, s.nameOf(key))
	}
	if cs.byKey[key] != nil {
		// The stream still wants the key: for chunks that a drain has yet to deactivate, or for a record.
		return opened
	}
	cs.byKey[key] = opened
	if !barred {
		cs.lastWanted = opened.serial
	}
	s.send(messages.ClaimKey{Key: key, Serial: opened.serial, Watch: barred})
	return opened
}

// keep claims a key for the rest of the session.
func (s *stored[L]) keep(key string) {
	if s.claims.byKey[key] == nil {
		s.open(key, false)
	}
}

// leave takes a hold off its claim, and gives that up if it was the last.
func (s *stored[L]) leave(hold *Hold) {
	cs, used := &s.claims, hold.claim
	if used == nil || !used.holds.Remove(hold) {
		return
	}
	if hold.chunk != "" {
		used.chunks--
	}
	if used.holds.Len() > 0 || cs.byKey[used.key] != used {
		return
	}
	delete(cs.byKey, used.key)
	if used.right.Held {
		used.right.Held = false
		cs.held--
		if used.key[0] != '*' {
			cs.former[used.key] = used.right
		}
	}
	// Even a claim that was never answered must wait: the saver may still hold the key for an earlier one's changes.
	s.send(messages.ReleaseKey{Key: used.key, After: s.journal.Covering()})
}

func (s *stored[L]) answered(answer saving.Answer) {
	cs, asked := &s.claims, s.claims.byKey[answer.Key]
	if asked == nil || asked.serial != answer.Serial {
		return
	}
	asked.owner = answer.Owner
	switch {
	case answer.Granted:
		asked.refusal = nil
		cs.held++
		if former := cs.former[answer.Key]; former != nil && former.Grant == answer.Grant {
			asked.right = former
		}
		*asked.right = state.Right{Grant: answer.Grant, Held: true}
		delete(cs.former, answer.Key)
		s.loadWhole()
	case answer.Owner.Key != "" && !asked.barred():
		s.refused(asked)
	}
	cs.tell(asked)
}

func (cs *claims) tell(of *claim) {
	for hold := range of.holds.All() {
		cs.telling.Push(hold)
	}
}

// nameOf returns what the game calls the map with a key. Any other key stays as it is.
func (s *stored[L]) nameOf(key string) string {
	if number, isMap := s.atlas.Number(key); isMap {
		return s.atlas.Map(number).Name
	}
	return key
}

func (s *stored[L]) refused(asked *claim) {
	owner := asked.owner
	owner.Key = s.nameOf(asked.key)
	asked.refusal = &store.OwnedError{Owner: owner}
	heard := s.Whole
	for hold := range asked.holds.All() {
		heard = heard || hold.chunk != "" && s.ReportRefusals
	}
	if s.Whole {
		s.openErr = asked.refusal
	}
	if heard {
		s.Notices.ReportLoad(s.Notices.Fail(asked.refusal))
	}
}

func (s *stored[L]) tellSome() {
	for count := 0; count < recordsPerStep && s.claims.telling.Len() > 0; count++ {
		if hold := s.claims.telling.Pop(); !hold.dropped && !hold.Claimed {
			s.advance(hold)
			hold.changed()
		}
	}
}

func (s *stored[L]) Owner(mapID string, done func(*store.Server, error)) error {
	cs := &s.claims
	if len(cs.askers) >= maxAskers {
		return fmt.Errorf("%w: %d questions about owners have yet to be answered", fault.ErrOverloaded, maxAskers)
	}
	cs.serial++
	cs.askers[cs.serial] = asker{mapID, done}
	s.send(messages.AskOwners{Number: cs.serial})
	return nil
}

func (s *stored[L]) answerAsker(news saving.Owners) {
	asked, found := s.claims.askers[news.Number]
	if !found {
		return
	}
	delete(s.claims.askers, news.Number)
	var server *store.Server
	if at := slices.IndexFunc(news.Owners, func(owner store.Owner) bool { return owner.Key == asked.mapID }); at >= 0 {
		server = &news.Owners[at].Server
	}
	asked.done(server, news.Err)
}

func (s *stored[L]) failAskers(err error) {
	for _, number := range slices.Sorted(maps.Keys(s.claims.askers)) {
		s.answerAsker(saving.Owners{Number: number, Err: err})
	}
}
